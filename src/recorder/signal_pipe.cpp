#include "signal_pipe.h"

#include <fcntl.h>
#include <poll.h>

#include <array>
#include <atomic>
#include <csignal>

#include "scorch/base/clock.h"
#include "scorch/base/error.h"

namespace scorch::recorder {
namespace {

// Signal handlers can reach nothing but globals.
std::atomic<int> handler_fd{-1};
std::array<std::optional<struct sigaction>, NSIG> original_actions;

sigset_t originally_blocked;

void on_signal(int number, siginfo_t* info, void*) {
  const int saved_errno = errno;
  SignalPipe::post({number, info->si_code == SI_KERNEL && number == SIGINT});
  errno = saved_errno;
}

}  // namespace

SignalPipe::SignalPipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) fail_errno("cannot make a pipe");
  read_end_.reset(ends[0]);
  write_end_.reset(ends[1]);
  handler_fd = ends[1];
  ::pthread_sigmask(SIG_BLOCK, nullptr, &originally_blocked);
}

SignalPipe::~SignalPipe() {
  restore_dispositions();
  handler_fd = -1;
}

void SignalPipe::watch(std::initializer_list<int> signals) {
  struct sigaction action {};
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  sigset_t watched;
  ::sigemptyset(&watched);
  for (const int number : signals) {
    ::sigaddset(&watched, number);
    struct sigaction original {};
    ::sigaction(number, &action, &original);
    if (!original_actions[number]) original_actions[number] = original;
  }
  ::pthread_sigmask(SIG_UNBLOCK, &watched, nullptr);
}

bool SignalPipe::was_ignored(int signal) {
  struct sigaction current {};
  ::sigaction(signal, nullptr, &current);
  return original_actions[signal].value_or(current).sa_handler == SIG_IGN;
}

void SignalPipe::restore_dispositions() {
  for (int number = 1; number < NSIG; ++number) {
    if (const auto original = std::exchange(original_actions[number], std::nullopt))
      ::sigaction(number, &*original, nullptr);
  }
  ::pthread_sigmask(SIG_SETMASK, &originally_blocked, nullptr);
}

std::optional<CaughtSignal> SignalPipe::wait(uint64_t deadline_ns) {
  while (true) {
    CaughtSignal caught;
    if (::read(read_end_.get(), &caught, sizeof caught) == sizeof caught) return caught;
    const uint64_t now = now_ns();
    if (now >= deadline_ns) return std::nullopt;
    const uint64_t left_ns = deadline_ns - now;
    const timespec left{static_cast<time_t>(left_ns / kNsPerSecond),
                        static_cast<long>(left_ns % kNsPerSecond)};
    pollfd readable{read_end_.get(), POLLIN, 0};
    if (::ppoll(&readable, 1, &left, nullptr) == 0) return std::nullopt;
  }
}

void SignalPipe::post(CaughtSignal signal) {
  // A full pipe already holds a reason to wake up.
  [[maybe_unused]] const ssize_t wrote = ::write(handler_fd, &signal, sizeof signal);
}

}  // namespace scorch::recorder
