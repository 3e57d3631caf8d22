#include "cpu_holder.h"

#include <sched.h>

#include <future>

#include "proc.h"
#include "sampler.h"
#include "scorch/base/clock.h"
#include "scorch/base/signal_free_thread.h"

namespace scorch::recorder {
namespace {

// A wake-up that preempts waits only for the switch. One that does not waits for the next tick, which is
// milliseconds. Kernel code may take longer to give way, and meanwhile the program's own code cannot run.
constexpr uint64_t kLongestSwitchNs = 10'000;
constexpr uint64_t kLongestHandOverNs = 200'000;
constexpr std::chrono::milliseconds kLongestReading{20};
constexpr uint64_t kMostReadyBytes = 2 * StackCopier::kMostBytes;
constexpr size_t kMostStatFiles = 16;

bool bind_to_cpu(int cpu) {
  std::vector<cpu_set_t> set(static_cast<size_t>(cpu) / CPU_SETSIZE + 1);
  const size_t bytes = set.size() * sizeof(cpu_set_t);
  CPU_SET_S(static_cast<size_t>(cpu), bytes, set.data());
  return ::sched_setaffinity(0, bytes, set.data()) == 0;
}

}  // namespace

CpuHolder::CpuHolder(int cpu, NewestSample ring, const Settings& settings)
    : cpu_(cpu), settings_(settings), ring_(ring) {
  std::promise<pid_t> promise;
  std::future<pid_t> started = promise.get_future();
  thread_ = signal_free_thread([this, promise = std::move(promise)]() mutable {
    request_prompt_wakeups();
    promise.set_value(bind_to_cpu(cpu_) ? ::gettid() : 0);
    run();
  });
  thread_id_ = started.get();
}

void CpuHolder::stop() {
  if (!thread_.joinable()) return;
  stopping_ = true;
  ::pthread_kill(thread_.native_handle(), SIGIO);
  thread_.join();
}

void CpuHolder::run() {
  sigset_t wanted;
  ::sigemptyset(&wanted);
  ::sigaddset(&wanted, SIGIO);
  while (!stopping_) {
    counts_ = parse_scheduler_counts(own_schedule_.read()).value_or(SchedulerCounts{});
    ::sigwaitinfo(&wanted, nullptr);
    if (const auto head = ring_.find()) on_sample(*head);
    if (ring_.is_filling()) settings_.on_filling();
  }
}

void CpuHolder::on_sample(const NewestSample::Head& head) {
  const auto request = settings_.requests.of(head.task.pid);
  const bool is_wanted = request && head.stack_pointer != 0 && settings_.will_be_kept(head.time_ns);
  Reading reading;
  std::unique_lock lock(mutex_);
  begun_ns_ = head.time_ns;
  if (!spare_.empty()) {
    reading = std::move(spare_.back());
    spare_.pop_back();
  }
  lock.unlock();
  reading.tid = head.task.tid;
  reading.time_ns = head.time_ns;
  reading.stack.inner.size = reading.stack.outer.size = 0;
  reading.outcome = is_wanted ? read(head, request, reading) : Outcome::NotWanted;
  ready_bytes_ += reading.stack.inner.size;
  lock.lock();
  ready_.push_back(std::move(reading));
  finished_ns_ = head.time_ns;
  lock.unlock();
  finished_one_.notify_one();
}

CpuHolder::Outcome CpuHolder::read(const NewestSample::Head& head, capture::StackRequests::Request request,
                                   Reading& into) {
  if (now_ns() - head.time_ns > kLongestHandOverNs || ready_bytes_ > kMostReadyBytes) return Outcome::Moved;
  if (request.stack_bytes != 0 &&
      !copier_.copy(head.task, head.stack_pointer, request.stack_bytes, into.stack))
    return errno == EPERM || errno == EACCES ? Outcome::Unreadable : Outcome::Moved;
  if (const auto thread = request.goroutines ? settings_.requests.go_thread(head.task) : std::nullopt)
    copy_other_go_stack(head.task.tid, *thread, head.stack_pointer, into.stack.outer);
  if (into.stack.inner.size + into.stack.outer.size == 0 && !request.runtime_state) return Outcome::NotWanted;
  Bytes state;
  if (request.runtime_state && settings_.requests.make_state_reader) {
    // A state may lean on what earlier ones said, and a new reader says it all again.
    if (lost_state_.exchange(false) || !state_reader_) state_reader_ = settings_.requests.make_state_reader();
    state = state_reader_->read(head.task);
    std::byte probe{};
    if (state.empty() && read_thread_memory(head.task.tid, head.stack_pointer, {&probe, 1}).empty() &&
        (errno == EPERM || errno == EACCES))
      return Outcome::Unreadable;
  }
  if (!is_still_here(head.task) || !has_had_cpu_since(head)) {
    if (!state.empty()) state_reader_->discard_last();
    return Outcome::Moved;
  }
  into.runtime_state.assign(state.begin(), state.end());
  return Outcome::Held;
}

// Whether we got the CPU as soon as we woke, and have kept it.
bool CpuHolder::has_had_cpu_since(const NewestSample::Head& head) {
  const auto now = parse_scheduler_counts(own_schedule_.read());
  return now && now->turns == counts_.turns + 1 &&
         (head.in_kernel || now->delay_ns - counts_.delay_ns <= kLongestSwitchNs);
}

// An idle CPU may have taken the thread from ours.
bool CpuHolder::is_still_here(capture::Task task) {
  if (stat_files_.size() > kMostStatFiles) stat_files_.clear();
  const auto stat = parse_task_stat(stat_files_.try_emplace(task.tid, task, "stat").first->second.read());
  return stat && stat->cpu == cpu_;
}

bool CpuHolder::take(const capture::Sample& sample, Reading& reading) {
  const std::chrono::steady_clock::time_point sampled{std::chrono::nanoseconds(sample.time_ns)};
  std::unique_lock lock(mutex_);
  const auto is_finished = [&] { return finished_ns_ >= sample.time_ns; };
  finished_one_.wait_until(lock, sampled + std::chrono::nanoseconds(kLongestHandOverNs), is_finished);
  if (begun_ns_ == sample.time_ns) finished_one_.wait_for(lock, kLongestReading, is_finished);
  while (!ready_.empty() && ready_.front().time_ns <= sample.time_ns) {
    spare_.push_back(std::exchange(reading, std::move(ready_.front())));
    ready_.pop_front();
    ready_bytes_ -= reading.stack.inner.size;
    if (reading.time_ns == sample.time_ns && reading.tid == sample.task.tid) return true;
    if (reading.outcome == Outcome::Held) lost_state_ = true;
  }
  return false;
}

}  // namespace scorch::recorder
