#include "scopes.h"

#include "packed_numbers.h"

namespace scorch::runtimes::jvm {
namespace {

auto first_safepoint_from(const Blob& blob, uint64_t pc) {
  return std::lower_bound(blob.safepoints.begin(), blob.safepoints.end(),
                          std::pair{static_cast<uint32_t>(pc - blob.code), 0U});
}

}  // namespace

uint32_t scope_at(const Blob& blob, uint64_t pc) {
  const auto found = first_safepoint_from(blob, pc);
  return found != blob.safepoints.end() && blob.code + found->first == pc ? found->second : 0;
}

uint32_t scope_near(const Blob& blob, uint64_t pc, unwind::GeneratedCode&) {
  const auto found = first_safepoint_from(blob, pc + 1);
  return found != blob.safepoints.end() ? found->second : 0;
}

std::vector<Position> read_scope(const Blob& blob, uint32_t scope, const TargetReader& memory,
                                 const Layout& layout, Methods& methods, uint64_t time_ns) {
  if (scope == 0) {
    const auto method = methods.current(blob.method, time_ns);
    return {{method, method->line_at(0)}};
  }
  constexpr size_t kDeepestInlining = 512, kScopeHeadBytes = 15;
  std::vector<Position> positions;
  while (scope != 0 && positions.size() < kDeepestInlining) {
    const std::string head = memory.bytes(blob.scopes + scope, kScopeHeadBytes);
    PackedNumbers numbers{head, layout};
    scope = numbers.number();
    // Both count from 1. A bytecode index of 0 stands for the method's entry.
    const uint64_t method_index = numbers.number();
    const uint32_t bytecode_index = std::max(numbers.number(), 1U);
    const auto method = methods.current(memory.get(blob.metadata + (method_index - 1) * 8), time_ns);
    positions.push_back({method, method->line_at(bytecode_index - 1)});
  }
  return positions;
}

}  // namespace scorch::runtimes::jvm
