#pragma once

#include <pthread.h>

#include <csignal>
#include <thread>
#include <utility>

namespace scorch {

// A thread that takes none of the program's signals. Its writes past RLIMIT_FSIZE or to a closed pipe just
// fail.
template <class Job>
std::thread signal_free_thread(Job job) {
  // A thread starts with its creator's mask.
  struct AllBlocked {
    AllBlocked() {
      sigset_t all;
      ::sigfillset(&all);
      // Reading a mapped file that has been cut raises it. Blocked, it would kill the process unhandled.
      ::sigdelset(&all, SIGBUS);
      ::pthread_sigmask(SIG_SETMASK, &all, &usual);
    }
    ~AllBlocked() { ::pthread_sigmask(SIG_SETMASK, &usual, nullptr); }
    sigset_t usual;
  } const blocked;
  return std::thread(std::move(job));
}

}  // namespace scorch
