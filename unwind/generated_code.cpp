#include "scorch/unwind/generated_code.h"

#include <absl/container/flat_hash_map.h>

#include "code_tracer.h"

namespace scorch::unwind {

struct GeneratedCode::State {
  State(Arch arch, Reader reader)
      : read(std::move(reader)), tracer(arch, [this](uint64_t address) { return code_at(address); }) {}

  // Pieces overlap, so that an instruction is whole in the piece where it starts.
  Bytes code_at(uint64_t address) {
    constexpr uint64_t kPieceBytes = 1024, kLongestInstruction = 15;
    const uint64_t offset = address % kPieceBytes;
    const auto [entry, is_new] = pieces.try_emplace(address - offset);
    std::vector<std::byte>& piece = entry->second;
    for (const uint64_t size : {kPieceBytes + kLongestInstruction, kPieceBytes, uint64_t{0}}) {
      if (!is_new) break;
      piece.resize(size);
      if (size == 0 || read(address - offset, piece)) break;
    }
    return piece.empty() ? Bytes{} : Bytes{piece}.subspan(offset);
  }

  CodeTracer& fresh_tracer() {
    pieces.clear();
    tracer.forget_code();
    return tracer;
  }

  Reader read;
  absl::flat_hash_map<uint64_t, std::vector<std::byte>> pieces;
  CodeTracer tracer;
};

GeneratedCode::GeneratedCode(Arch arch, Reader read)
    : state_(std::make_unique<State>(arch, std::move(read))) {}

GeneratedCode::~GeneratedCode() = default;

std::optional<GeneralRule> GeneratedCode::trace_to_return(uint64_t pc, bool after_call) {
  return state_->fresh_tracer().trace_to_return(pc, 0, after_call);
}

void GeneratedCode::follow(const std::function<void(const MoveAt&)>& explore) {
  explore([&tracer = state_->fresh_tracer()](uint64_t address) {
    using enum Instruction::Flow;
    const Instruction& instruction = tracer.decode(address);
    const auto flow = instruction.flow;
    return Move{.next = flow == Next || flow == Call || flow == Branch ? address + instruction.size : 0,
                .target = flow == Jump || flow == Branch ? instruction.destination : 0,
                .is_call = flow == Call,
                .is_return = flow == Return};
  });
}

}  // namespace scorch::unwind
