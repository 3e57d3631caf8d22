#include "scorch/perf/generic_events.h"

#include <linux/perf_event.h>

#include <span>

#include "scorch/base/format.h"
#include "scorch/base/text.h"

namespace scorch::perf {
namespace {

// Each table is indexed by the kernel's number for the thing, and lists its spellings, the usual one first.
using Spellings = std::span<const std::string_view>;

constexpr std::string_view kHardware[] = {"cpu-cycles cycles",
                                          "instructions",
                                          "cache-references",
                                          "cache-misses",
                                          "branch-instructions branches",
                                          "branch-misses",
                                          "bus-cycles",
                                          "stalled-cycles-frontend idle-cycles-frontend",
                                          "stalled-cycles-backend idle-cycles-backend",
                                          "ref-cycles"};
constexpr std::string_view kSoftware[] = {"cpu-clock",
                                          "task-clock",
                                          "page-faults faults",
                                          "context-switches cs",
                                          "cpu-migrations migrations",
                                          "minor-faults",
                                          "major-faults",
                                          "alignment-faults",
                                          "emulation-faults",
                                          "dummy",
                                          "bpf-output",
                                          "cgroup-switches"};
constexpr std::string_view kCaches[] = {"L1-dcache l1-d l1d l1-data",
                                        "L1-icache l1-i l1i l1-instruction",
                                        "LLC l2",
                                        "dTLB d-tlb data-tlb",
                                        "iTLB i-tlb instruction-tlb",
                                        "branch bpu btb bpc",
                                        "node"};
constexpr std::string_view kOperations[] = {"loads load read", "stores store write",
                                            "prefetches prefetch speculative-read speculative-load"};
constexpr std::string_view kResults[] = {"refs reference ops access", "misses miss"};

uint64_t cache_config(uint64_t cache, uint64_t operation, uint64_t result) {
  return cache | operation << 8 | result << 16;
}

// Removes a leading spelling and its dash from the name, and gives its number.
std::optional<uint64_t> take_word(std::string_view& name, Spellings table) {
  for (size_t number = 0; number < table.size(); ++number) {
    for (const std::string_view word : split(table[number], ' ')) {
      if (!name.starts_with(lower_case(word))) continue;
      if (name.size() == word.size()) {
        name = {};
      } else if (name[word.size()] == '-' && name.size() > word.size() + 1) {
        name.remove_prefix(word.size() + 1);
      } else {
        continue;
      }
      return number;
    }
  }
  return std::nullopt;
}

void add_named(std::vector<GenericEvent>& events, uint32_t type, Spellings table) {
  for (size_t number = 0; number < table.size(); ++number) {
    const auto words = split(table[number], ' ');
    events.push_back({std::string{words[0]}, std::string{words.size() > 1 ? words[1] : ""}, type, number});
  }
}

std::optional<uint64_t> find_named(std::string_view name, Spellings table) {
  const auto number = take_word(name, table);
  return name.empty() ? number : std::nullopt;
}

}  // namespace

std::vector<GenericEvent> generic_events() {
  std::vector<GenericEvent> events;
  add_named(events, PERF_TYPE_HARDWARE, kHardware);
  add_named(events, PERF_TYPE_SOFTWARE, kSoftware);
  for (size_t cache = 0; cache < std::size(kCaches); ++cache) {
    for (size_t operation = 0; operation < std::size(kOperations); ++operation) {
      const bool read_only = cache == PERF_COUNT_HW_CACHE_ITLB || cache == PERF_COUNT_HW_CACHE_BPU;
      if (read_only && operation != PERF_COUNT_HW_CACHE_OP_READ) continue;
      if (cache == PERF_COUNT_HW_CACHE_L1I && operation == PERF_COUNT_HW_CACHE_OP_WRITE) continue;
      const std::string_view prefix = split(kCaches[cache], ' ')[0];
      const auto words = split(kOperations[operation], ' ');
      events.push_back(
          {formatted("{}-{}", prefix, words[0]), "", PERF_TYPE_HW_CACHE, cache_config(cache, operation, 0)});
      events.push_back({formatted("{}-{}-misses", prefix, words[1]), "", PERF_TYPE_HW_CACHE,
                        cache_config(cache, operation, 1)});
    }
  }
  return events;
}

std::optional<GenericEvent> find_generic_event(std::string_view name) {
  const std::string whole{name};
  if (const auto number = find_named(name, kHardware)) return {{whole, "", PERF_TYPE_HARDWARE, *number}};
  if (const auto number = find_named(name, kSoftware)) return {{whole, "", PERF_TYPE_SOFTWARE, *number}};
  const auto cache = take_word(name, kCaches);
  if (!cache || name.empty()) return std::nullopt;
  const uint64_t operation = take_word(name, kOperations).value_or(PERF_COUNT_HW_CACHE_OP_READ);
  const uint64_t result = take_word(name, kResults).value_or(PERF_COUNT_HW_CACHE_RESULT_ACCESS);
  if (!name.empty()) return std::nullopt;
  return {{whole, "", PERF_TYPE_HW_CACHE, cache_config(*cache, operation, result)}};
}

}  // namespace scorch::perf
