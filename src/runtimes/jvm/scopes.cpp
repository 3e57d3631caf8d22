#include "scopes.h"

#include "packed_numbers.h"

namespace scorch::runtimes::jvm {
namespace {

auto first_safepoint_from(const Blob& blob, uint64_t pc) {
  return std::lower_bound(blob.safepoints.begin(), blob.safepoints.end(),
                          std::pair{static_cast<uint32_t>(pc - blob.code), 0U});
}

using MoveAt = unwind::GeneratedCode::MoveAt;

uint32_t scope_of_slow_path(const Blob& blob, uint64_t at, const MoveAt& move_at) {
  constexpr int kMostInstructions = 24;
  for (int count = 0; count < kMostInstructions && at != 0; ++count) {
    const auto move = move_at(at);
    if (move.is_call) return scope_at(blob, move.next);
    if (move.next != 0 && move.target != 0) break;
    at = move.next != 0 ? move.next : move.target;
  }
  return 0;
}

}  // namespace

uint32_t scope_at(const Blob& blob, uint64_t pc) {
  const auto found = first_safepoint_from(blob, pc);
  return found != blob.safepoints.end() && blob.code + found->first == pc ? found->second : 0;
}

// Besides calls and safepoints, every check that can fail branches to a call with a scope. The first of any
// of these that the code comes to is taken, going once round the loop that the address is in.
uint32_t scope_near(const Blob& blob, uint64_t pc, unwind::GeneratedCode& code) {
  uint32_t scope = 0;
  bool has_returned = false;
  code.follow([&](const MoveAt& move_at) {
    constexpr int kMostInstructions = 150;
    uint64_t loop_end = 0;
    for (uint64_t at = pc, count = 0;
         scope == 0 && at >= blob.code && at < blob.stubs && count < kMostInstructions; ++count) {
      const auto move = move_at(at);
      scope = scope_at(blob, move.is_call ? move.next : at == pc ? 0 : at);
      if (scope == 0 && move.next != 0 && move.target > at)
        scope = scope_of_slow_path(blob, move.target, move_at);
      has_returned = move.is_return;
      const bool closes_loop =
          loop_end == 0 && move.next != 0 && move.target != 0 && move.target <= pc && at >= pc;
      if (closes_loop) loop_end = move.next;
      at = closes_loop || move.next == 0 ? move.target : move.next;
      if (at == pc && loop_end != 0) at = loop_end;
    }
  });
  if (scope != 0 || has_returned) return scope;
  // The way is long, or has an instruction that cannot be decoded.
  const auto next = first_safepoint_from(blob, pc + 1);
  return next != blob.safepoints.end() ? next->second : 0;
}

std::vector<Position> read_scope(const Blob& blob, uint32_t scope, const TargetReader& memory,
                                 const Layout& layout, Methods& methods, uint64_t time_ns) {
  const auto method_at = [&](uint64_t address) {
    auto method = methods.at(address, time_ns);
    if (!method) fail("a method may have been unloaded");
    return method;
  };
  if (scope == 0) {
    const auto method = method_at(blob.method);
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
    const auto method = method_at(memory.get(blob.metadata + (method_index - 1) * 8));
    positions.push_back({method, method->line_at(bytecode_index - 1)});
  }
  return positions;
}

}  // namespace scorch::runtimes::jvm
