#include "code_space.h"

#include "x86_frames.h"

namespace scorch::runtimes::v8 {
namespace {

constexpr uint64_t kLargestCode = 2 << 20;
constexpr size_t kMostCodes = 1 << 17;

}  // namespace

Tagged CodeSpace::code_object_of(Tagged header) {
  return heap_.layout().offsets.code_start == 0 ? header : heap_.field(header, 8);
}

std::array<uint64_t, 3> CodeSpace::identity_of(Tagged header) {
  const Tagged object = code_object_of(header);
  return {heap_.field(header, 0), heap_.field(object, heap_.layout().offsets.code_data),
          heap_.field(object, heap_.layout().offsets.code_positions)};
}

const Code* CodeSpace::find(uint64_t pc) {
  if (const auto known = by_end_.upper_bound(pc); known != by_end_.end() && known->second.start <= pc) {
    Code& code = known->second;
    if (std::exchange(code.round, heap_.round()) == heap_.round()) return &code;
    const auto identity = identity_of(code.header);
    const bool is_named = code.kind != Code::Kind::Optimised || code.optimised.is_named();
    // Memory that has gone, with its page or its process, has not been used for other code.
    if (identity[0] == 0 || (identity == code.identity && is_named)) return &code;
    // Code that has been deoptimised loses its data, and keeps its positions.
    if (is_named && identity[0] == code.identity[0] && identity[2] == code.identity[2] &&
        heap_.length(identity[1]) == 0)
      return &code;
    by_end_.erase(known);
  }
  std::optional<Code> code = search_back_from(pc);
  if (!code) return nullptr;
  if (by_end_.size() > kMostCodes) by_end_.clear();
  auto overlapping = by_end_.upper_bound(code->start);
  while (overlapping != by_end_.end() && overlapping->second.start < code->end)
    overlapping = by_end_.erase(overlapping);
  return &by_end_.emplace(code->end, std::move(*code)).first->second;
}

std::optional<Code> CodeSpace::search_back_from(uint64_t pc) {
  if (not_code_until_.size() > kMostCodes) not_code_until_.clear();
  uint64_t& not_until = not_code_until_[pc / 4096];
  if (heap_.round() < not_until) return std::nullopt;
  constexpr uint64_t kAlignment = 16;
  uint64_t address = pc / kAlignment * kAlignment;
  for (Tagged map = 0; pc - address < kLargestCode; address -= kAlignment) {
    if (!heap_.read(address, std::as_writable_bytes(std::span{&map, 1}))) break;
    if (header_map_ != 0 ? map != header_map_
                         : map >> 47 != 0 || heap_.type_of_map(map) != heap_.layout().instructions)
      continue;
    std::optional<Code> code = read_code(address + 1);
    if (!code) continue;
    header_map_ = map;
    if (code->start <= pc && pc < code->end) return code;
    break;
  }
  // WebAssembly has no headers. The longer a search that fails, the later the next one.
  not_until = heap_.round() + (pc - address) / 16384;
  return std::nullopt;
}

std::optional<Code> CodeSpace::read_code(Tagged header) {
  const Layout& layout = heap_.layout();
  const Layout::Offsets& offsets = layout.offsets;
  const Tagged object = code_object_of(header);
  Code code{.header = header, .identity = identity_of(header), .round = heap_.round()};
  code.start = offsets.code_start != 0 ? heap_.field(object, offsets.code_start)
                                       : address_of(header) + layout.instructions_header;
  code.end = code.start + heap_.field<uint32_t>(object, offsets.code_size);
  if (!heap_.is(object, layout.code) || code.start - header > 128 || code.end - code.start > kLargestCode)
    return std::nullopt;

  constexpr uint32_t kRegExpKind = 3;
  const uint32_t kind = heap_.field<uint8_t>(object, offsets.code_flags) & 15;
  if (kind == kRegExpKind) code.kind = Code::Kind::RegExp;
  if (kind == layout.baseline_kind) {
    code.kind = Code::Kind::Baseline;
    code.bytecode = functions_.bytecode_in(code.identity[1]);
    code.bytecode_offsets = {as_bytes(heap_.bytes(code.identity[2])),
                             as_bytes(heap_.bytes(code.bytecode, layout.bytecode_data)),
                             layout.bytecode_sizes};
  } else if (kind > layout.baseline_kind) {
    code.kind = Code::Kind::Optimised;
    code.optimised = {heap_, functions_, object, code.start, code.end};
  }
  code.framed_from = code.start + prologue_bytes(heap_, code.start, code.kind == Code::Kind::Baseline);
  return code;
}

}  // namespace scorch::runtimes::v8
