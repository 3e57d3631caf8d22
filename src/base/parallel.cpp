#include "scorch/base/parallel.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <system_error>
#include <thread>
#include <vector>

namespace scorch {

size_t worker_count() {
  cpu_set_t cpus;
  if (::sched_getaffinity(0, sizeof cpus, &cpus) != 0)
    return std::max(1U, std::thread::hardware_concurrency());
  return static_cast<size_t>(CPU_COUNT(&cpus));
}

void parallel_for(size_t count, const std::function<void(size_t)>& job) {
  std::atomic<size_t> next{0};
  std::atomic<bool> failed{false};
  std::exception_ptr failure;
  const auto work = [&] {
    try {
      for (size_t index; !failed && (index = next++) < count;) job(index);
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  };
  {
    std::vector<std::jthread> helpers;
    try {
      while (helpers.size() + 1 < std::min(count, worker_count())) helpers.emplace_back(work);
    } catch (const std::system_error&) {
      // A limit on memory or processes allows no more threads.
    }
    work();
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace scorch
