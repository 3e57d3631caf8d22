#include "drainer.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <array>

#include "scorch/base/clock.h"

namespace scorch::recorder {
namespace {

constexpr int kSleepMs[] = {1, 8, 50};  // by Pace

void watch(const UniqueFd& poll, int fd) {
  epoll_event event{.events = EPOLLIN | EPOLLET, .data = {}};
  if (::epoll_ctl(poll.get(), EPOLL_CTL_ADD, fd, &event) != 0) fail_errno("cannot wait for samples");
}

}  // namespace

Drainer::Drainer(const std::vector<RecordSource*>& sources, capture::RecordSink& sink, Urgency urgency)
    : sink_(sink),
      urgency_(std::move(urgency)),
      stop_event_(::eventfd(0, EFD_CLOEXEC)),
      poll_(::epoll_create1(EPOLL_CLOEXEC)),
      merger_(sources) {
  watch(poll_, stop_event_.get());
  for (const RecordSource* source : sources) {
    if (source->wake_fd() >= 0) watch(poll_, source->wake_fd());
  }
  thread_ = std::thread([this] { run(); });
}

Drainer::~Drainer() {
  stopping_ = true;
  ::eventfd_write(stop_event_.get(), 1);
  thread_.join();
}

void Drainer::drain_then(const std::function<void(uint64_t horizon_ns)>& job) {
  const std::lock_guard lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
  uint64_t horizon_ns = now_ns();
  if (merger_.drain(horizon_ns, sink_)) merger_.drain(horizon_ns = now_ns(), sink_);
  job(horizon_ns);
}

void Drainer::set_watching(int wake_fd, bool watching) {
  epoll_event event{.events = EPOLLIN | EPOLLET, .data = {}};
  ::epoll_ctl(poll_.get(), watching ? EPOLL_CTL_ADD : EPOLL_CTL_DEL, wake_fd, &event);
}

void Drainer::wake() { ::eventfd_write(stop_event_.get(), 1); }

void Drainer::run() {
  request_prompt_wakeups();
  std::array<epoll_event, 64> ready;
  while (!stopping_) {
    int sleep_ms = 0;
    {
      const std::lock_guard lock(mutex_);
      try {
        const bool left_some = merger_.drain(now_ns(), sink_);
        sleep_ms = kSleepMs[static_cast<size_t>(left_some  ? Pace::Prompt
                                                : urgency_ ? urgency_()
                                                           : Pace::Usual)];
      } catch (...) {
        failure_ = std::current_exception();
        return;
      }
    }
    ::epoll_wait(poll_.get(), ready.data(), ready.size(), sleep_ms);
  }
}

}  // namespace scorch::recorder
