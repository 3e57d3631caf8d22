#include "scorch/pipeline/pushing.h"

#include <malloc.h>

#include <condition_variable>
#include <mutex>
#include <set>

#include "scorch/base/clock.h"
#include "scorch/base/signal_free_thread.h"
#include "scorch/base/text.h"
#include "scorch/load/load.h"
#include "scorch/store/store.h"
#include "spool.h"

namespace scorch::pipeline {
namespace {

constexpr std::chrono::seconds kPatienceAtEnd{5};
constexpr std::chrono::seconds kFirstRetry{1}, kSlowestRetry{60};

std::string slices_text(size_t count) {
  return formatted("{} slice{}", grouped_digits(count), count == 1 ? "" : "s");
}

// The samples are in by then, so a failure here is no failure of the push.
void expire_old_days(store::Writer& writer, const Say& say) {
  try {
    writer.expire();
  } catch (const Error& error) {
    say(formatted("cannot delete the store's old days: {}", error.what()));
  }
}

}  // namespace

class Pusher::State {
 public:
  State(const store::Address& store, bool holds_captures, Say say)
      : spool(store),
        holds_captures(holds_captures),
        say(std::move(say)),
        name_(store.text()),
        writer_(store, &cancelled_) {
    sender_ = signal_free_thread([this] { work(); });
  }

  void note_new_slice() {
    if (const size_t dropped = spool.drop_excess(); dropped != 0) {
      say(
          formatted("dropped the oldest {} waiting for {}, since {} may hold only {}\nto keep more, set "
                    "SCORCH_SPOOL_MB",
                    slices_text(dropped), name_, spool.folder(), size_text(spool.most_bytes())));
    }
    const std::lock_guard lock(mutex_);
    has_news_ = true;
    changed_.notify_all();
  }

  void end_sender(std::chrono::seconds patience) {
    if (!sender_.joinable()) return;
    {
      std::unique_lock lock(mutex_);
      closing_ = true;
      changed_.notify_all();
      changed_.wait_for(lock, patience, [this] { return has_ended_; });
    }
    cancelled_ = true;
    sender_.join();
  }

  bool report_rest() const {
    const size_t left = spool.waiting().size();
    if (left != 0)
      say(formatted("{} not sent, and kept in {}\nthe next push to {} sends what is there", slices_text(left),
                    spool.folder(), name_));
    return left == 0;
  }

  const Spool spool;
  const bool holds_captures;
  const Say say;

 private:
  void work() {
    std::chrono::seconds pause = kFirstRetry;
    std::unique_lock lock(mutex_);
    while (!has_ended_) {
      const bool is_last_round = closing_;
      has_news_ = false;
      lock.unlock();
      const bool sent_all = send_waiting();
      ::malloc_trim(0);
      lock.lock();
      has_ended_ = is_last_round;
      changed_.wait_for(lock, sent_all ? kSlowestRetry : pause, [this] { return has_news_ || closing_; });
      pause = sent_all ? kFirstRetry : std::min(2 * pause, kSlowestRetry);
    }
    changed_.notify_all();
  }

  // Newest first: after an outage those are wanted most, and one that the server refuses blocks none after
  // it.
  bool send_waiting() {
    try {
      const std::vector<std::string> paths = spool.waiting();
      for (auto path = paths.rbegin(); path != paths.rend() && !cancelled_; ++path) send(*path);
      return true;
    } catch (const std::exception& error) {
      if (!cancelled_ && !std::exchange(is_failing_, true))
        say(formatted("cannot push to {}, so slices wait on disk: {}", name_, error.what()));
      return false;
    }
  }

  void send(const std::string& path) {
    if (const std::optional<Profile> profile = read_waiting(path)) {
      try {
        writer_.push(*profile);
      } catch (const store::Unstorable& error) {
        say(formatted("dropped a slice waiting for {}: {}", name_, error.what()));
      }
      ::unlink(path.c_str());
      if (std::exchange(is_failing_, false)) say(formatted("{} takes slices again", name_));
      expire_old_days(writer_, say);
    }
  }

  // The cause may pass, as a lack of memory does, so one that cannot be read is left for another run.
  std::optional<Profile> read_waiting(const std::string& path) {
    // A recorder that was killed in its first second leaves only a header.
    constexpr uint64_t kHeaderBytes = 32;
    if (stamp_at(path).value_or(FileStamp{}).size <= kHeaderBytes) ::unlink(path.c_str());
    try {
      if (!unreadable_.contains(path)) return load_profile(path).profile;
    } catch (const Error& error) {
      if (stamp_at(path) && unreadable_.insert(path).second) say(error.what());
    }
    return std::nullopt;
  }

  const std::string name_;
  std::atomic<bool> cancelled_ = false;

  // The sender's.
  store::Writer writer_;
  std::set<std::string> unreadable_;
  bool is_failing_ = false;

  std::mutex mutex_;  // guards the next three
  bool has_news_ = false;
  bool closing_ = false;
  bool has_ended_ = false;
  std::condition_variable changed_;
  std::thread sender_;
};

Pusher::Pusher(const store::Address& store, bool holds_captures, Say say)
    : state_(std::make_unique<State>(store, holds_captures, std::move(say))) {}
Pusher::~Pusher() { state_->end_sender({}); }

std::unique_ptr<CaptureFile> Pusher::open_capture(std::vector<Label>&) {
  return state_->holds_captures ? std::make_unique<CaptureFile>(state_->spool.new_path(), true) : nullptr;
}

void Pusher::take(const Slice& slice) {
  // The profile takes its capture's place in one step, so at no moment do both wait.
  if (slice.profile) {
    Spool::put(*slice.profile, state_->holds_captures ? slice.capture->path() : state_->spool.new_path());
  } else if (!state_->holds_captures) {
    state_->say(formatted("{} is not pushed, because resolving has fallen behind\nsend it with scorch push",
                          printable(slice.capture->path())));
  }
  state_->note_new_slice();
}

void Pusher::add(const Profile& profile) {
  Spool::put(profile, state_->spool.new_path());
  state_->note_new_slice();
}

bool Pusher::finish() {
  state_->end_sender(kPatienceAtEnd);
  return state_->report_rest();
}

void push_file(Profile profile, const std::string& path, const std::vector<Label>& labels,
               const store::Address& store, const Say& say) {
  RunInfo& info = profile.info;
  if (info.start_unix_ns == 0) {
    const std::optional<FileStamp> stamp = path != "-" ? stamp_at(path) : std::nullopt;
    info.start_unix_ns = stamp ? stamp->modified_ns : now_ns(CLOCK_REALTIME);
  }
  for (const Label& label : labels) {
    std::erase_if(info.labels, [&](const Label& own) { return own.key == label.key; });
    info.labels.push_back(label);
  }
  try {
    store::Writer writer(store);
    writer.push(profile);
    expire_old_days(writer, say);
  } catch (const Error& error) {
    fail("cannot push {} to {}: {}", path == "-" ? "standard input" : printable(path), store.text(),
         error.what());
  }
  if (Spool::exists(store)) Pusher(store, false, say).finish();
}

}  // namespace scorch::pipeline
