#include "event_descriptors.h"

#include <linux/close_range.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <algorithm>
#include <climits>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "scorch/base/error.h"
#include "scorch/base/signal_free_thread.h"

namespace scorch::recorder {

// A thread with a private copy of the descriptor table, made when it starts. A signal handler that ran
// on it would use the wrong table.
class EventDescriptors::Shelf {
 public:
  explicit Shelf(const std::vector<Entry>& entries) : thread_(signal_free_thread([this] { serve(); })) {
    for (const Entry& entry : entries) entries_.emplace_back(entry.fd.get(), entry.label);
    run([this] {
      // Container filters refuse unshare, and kernels before 5.9 lack close_range.
      has_own_table_ = ::syscall(SYS_close_range, UINT_MAX, UINT_MAX, CLOSE_RANGE_UNSHARE) == 0 ||
                       ::unshare(CLONE_FILES) == 0;
      if (has_own_table_) close_all_others();
    });
  }

  ~Shelf() {
    run([this] { done_ = true; });
    thread_.join();
  }

  bool has_own_table() const { return has_own_table_; }

  void for_each(const Visitor& visit) {
    run([&] {
      for (const auto& [fd, label] : entries_) visit(fd, label);
    });
  }

 private:
  void run(std::function<void()> job) {
    std::unique_lock lock(mutex_);
    job_ = std::move(job);
    changed_.notify_all();
    changed_.wait(lock, [this] { return !job_; });
  }

  // The copies would keep files and pipes open after the rest of the process has closed them.
  void close_all_others() {
    std::sort(entries_.begin(), entries_.end(),
              [](const auto& a, const auto& b) { return a.first < b.first; });
    auto kept = entries_.begin();
    for (int fd = 0; kept != entries_.end(); ++fd) {
      if (fd == kept->first) {
        ++kept;
      } else {
        ::close(fd);
      }
    }
  }

  void serve() {
    std::unique_lock lock(mutex_);
    while (!done_) {
      changed_.wait(lock, [this] { return job_ != nullptr; });
      std::exchange(job_, nullptr)();
      changed_.notify_all();
    }
  }

  std::vector<std::pair<int, Label>> entries_;
  bool has_own_table_ = false;
  bool done_ = false;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::function<void()> job_;
  std::thread thread_;
};

EventDescriptors::EventDescriptors() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  highest_fd_ = static_cast<int>(std::min<rlim_t>(limit.rlim_max, INT_MAX) / 4 * 3);
}

EventDescriptors::~EventDescriptors() = default;

void EventDescriptors::add(UniqueFd fd, Label label) {
  constexpr size_t kLeastForAShelf = 16;
  const std::lock_guard lock(mutex_);
  own_.push_back({std::move(fd), label});
  if (own_.back().fd.get() < highest_fd_ || own_.size() < kLeastForAShelf) return;
  shelves_.push_back(std::make_unique<Shelf>(own_));
  if (!shelves_.back()->has_own_table())
    fail("too many open files, at one for each thread, CPU and event\nraise the limit with: ulimit -n");
  own_.clear();
}

void EventDescriptors::for_each(const Visitor& visit) {
  const std::lock_guard lock(mutex_);
  for (const auto& shelf : shelves_) shelf->for_each(visit);
  for (const Entry& entry : own_) visit(entry.fd.get(), entry.label);
}

}  // namespace scorch::recorder
