#include <sys/mman.h>

#include "scorch/base/error.h"
#include "scorch/base/files.h"
#include "scorch/base/unique_fd.h"
#include "scorch/metrics/metric_plan.h"

// The input is a definitions file, whose metrics are then planned.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace scorch;
  const UniqueFd file{::memfd_create("definitions", 0)};
  write_all(file.get(), {reinterpret_cast<const char*>(data), size});
  try {
    metrics::Definitions definitions{{formatted("/proc/self/fd/{}", file.get())}, {.cpu_id = "0x0"}};
    std::vector<const metrics::Metric*> own = definitions.metrics();
    std::erase_if(own, [](const metrics::Metric* metric) { return metric->file.empty(); });
    const metrics::MetricPlan plan{definitions, own, {}, [](const perf::Event&) { return ""; }};
    if (plan.preview().size() != own.size()) __builtin_trap();
  } catch (const Error&) {
  }
  return 0;
}
