#include "derived_columns.h"

#include <algorithm>

namespace scorch::metrics {
namespace {

struct HardwareShare {
  uint64_t part, whole;
  const char* label;
};
constexpr HardwareShare kHardwareShares[] = {
    {PERF_COUNT_HW_BRANCH_MISSES, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, "of all branches"},
    {PERF_COUNT_HW_CACHE_MISSES, PERF_COUNT_HW_CACHE_REFERENCES, "of all cache refs"},
    {PERF_COUNT_HW_STALLED_CYCLES_FRONTEND, PERF_COUNT_HW_CPU_CYCLES, "frontend cycles idle"},
    {PERF_COUNT_HW_STALLED_CYCLES_BACKEND, PERF_COUNT_HW_CPU_CYCLES, "backend cycles idle"}};
constexpr const char* kCacheNames[] = {"L1-dcache",  "L1-icache", "LL-cache", "dTLB cache",
                                       "iTLB cache", "branch",    "node"};
constexpr uint64_t kCacheMiss = uint64_t{PERF_COUNT_HW_CACHE_RESULT_MISS} << 16;

// Two counts compare only if they cover the same modes on the same cores.
auto scope_of(const counters::Counter& counter) {
  const perf::Encoding& encoding = counter.event.encodings[0];
  const perf_event_attr& attr = encoding.attr;
  return std::tuple<bool, bool, bool, bool, std::string>{
      attr.exclude_user, attr.exclude_kernel || counter.user_only, attr.exclude_host, attr.exclude_idle,
      counter.event.some_cores_only ? encoding.pmu : ""};
}

class Deriver {
 public:
  Deriver(const std::vector<StatRow>& rows, const std::vector<counters::Counter>& counters,
          double elapsed_seconds)
      : rows_(rows), counters_(counters), elapsed_seconds_(elapsed_seconds) {
    for (size_t i = 0; i < rows.size() && cpu_seconds_ == 0; ++i) {
      if (counters[i].event.is_clock()) cpu_seconds_ = rows[i].value.value_or(0) / 1e3;
    }
  }

  std::vector<Remark> remarks(size_t row) const {
    const perf::Event& event = counters_[row].event;
    const double value = *rows_[row].value;
    if (event.is_clock()) return {{"CPUs utilized", value / 1e3 / elapsed_seconds_}};
    if (event.is(PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS)) {
      if (const double cycles = partner(row, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES); cycles > 0) {
        const double stalled =
            std::max(partner(row, PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND),
                     partner(row, PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_BACKEND));
        std::vector<Remark> remarks{{"insn per cycle", value / cycles, 2}};
        if (stalled > 0 && value > 0) remarks.push_back({"stalled cycles per insn", stalled / value, 2});
        return remarks;
      }
    }
    if (const auto remark = share(row)) return {*remark};
    if (cpu_seconds_ == 0 || !event.unit.empty()) return {};
    double rate = value / cpu_seconds_;
    if (event.is(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES)) return {{"GHz", rate / 1e9}};
    std::string prefix;
    for (const char* larger : {"K", "M", "G"}) {
      if (rate < 1000) break;
      rate /= 1000;
      prefix = larger;
    }
    return {{prefix + "/sec", rate}};
  }

 private:
  // The nearest such count, which is the one in its own group if there is one; 0 if there is none.
  double partner(size_t row, uint32_t type, uint64_t config) const {
    for (size_t distance = 1; distance < rows_.size(); ++distance) {
      for (const size_t other : {row - distance, row + distance}) {
        if (other < rows_.size() && rows_[other].value && counters_[other].event.is(type, config) &&
            scope_of(counters_[other]) == scope_of(counters_[row]))
          return *rows_[other].value;
      }
    }
    return 0;
  }

  std::optional<Remark> share(size_t row) const {
    const perf::Event& event = counters_[row].event;
    double whole = 0;
    std::string label;
    for (const HardwareShare& share : kHardwareShares) {
      if (!event.is(PERF_TYPE_HARDWARE, share.part)) continue;
      whole = partner(row, PERF_TYPE_HARDWARE, share.whole);
      label = share.label;
    }
    const uint64_t config = event.encodings.empty() ? 0 : event.encodings[0].attr.config & 0xffffffff;
    if (event.is(PERF_TYPE_HW_CACHE, config | kCacheMiss) && (config & 0xff) < std::size(kCacheNames)) {
      whole = partner(row, PERF_TYPE_HW_CACHE, config & ~kCacheMiss);
      label = formatted("of all {} accesses", kCacheNames[config & 0xff]);
    }
    if (whole == 0) return std::nullopt;
    return Remark{label, 100 * *rows_[row].value / whole, 2, true};
  }

  const std::vector<StatRow>& rows_;
  const std::vector<counters::Counter>& counters_;
  double elapsed_seconds_;
  double cpu_seconds_ = 0;
};

}  // namespace

void add_derived_columns(std::vector<StatRow>& rows, const std::vector<counters::Counter>& counters,
                         double elapsed_seconds) {
  const Deriver deriver{rows, counters, elapsed_seconds};
  for (size_t row = 0; row < rows.size(); ++row) {
    if (rows[row].value && rows[row].remarks.empty()) rows[row].remarks = deriver.remarks(row);
  }
}

}  // namespace scorch::metrics
