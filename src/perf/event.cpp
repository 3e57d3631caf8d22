#include "scorch/perf/event.h"

namespace scorch::perf {

bool Event::is(uint32_t type, uint64_t config) const {
  if (encodings.empty()) return false;
  const perf_event_attr& attr = encodings[0].attr;
  return attr.type == type && (attr.config & 0xffffffff) == config;  // the high half names a hybrid PMU
}

bool Event::is_clock() const {
  return is(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK) || is(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK);
}

bool Event::is_scheduler_event() const {
  constexpr uint64_t kCgroupSwitches = 11;
  return is(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES) ||
         is(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS) || is(PERF_TYPE_SOFTWARE, kCgroupSwitches);
}

std::string user_mode_name(const Event& event) {
  const std::string& name = event.name;
  const bool is_tracepoint = !event.encodings.empty() && event.encodings[0].attr.type == PERF_TYPE_TRACEPOINT;
  const size_t after_name = is_tracepoint ? name.find(':') + 1 : 0;
  return name + (name.find_first_of(":/", after_name) == name.npos ? ":u" : "u");
}

}  // namespace scorch::perf
