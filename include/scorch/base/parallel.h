#pragma once

#include <cstddef>
#include <functional>

namespace scorch {

// The CPUs that this process may run on.
size_t worker_count();

// Calls job(0) to job(count - 1), started in that order, on up to worker_count() threads including the
// caller's. Rethrows the first exception.
void parallel_for(size_t count, const std::function<void(size_t)>& job);

}  // namespace scorch
