#include "x86_code.h"

namespace scorch::runtimes::jvm {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kPushRbp = "\x55", kMoveRspToRbp = "\x48\x8b\xec", kPopRbp = "\x5d";

// An instruction that ends in a number, which takes one byte if it fits.
std::string with_number(std::string_view short_form, std::string_view long_form, uint64_t number) {
  std::string code{number < 0x80 ? short_form : long_form};
  append_value(code, static_cast<uint32_t>(number));
  if (number < 0x80) code.resize(short_form.size() + 1);
  return code;
}

// There are two prologues. The first bytes of either are overwritten when the method is retired, so each is
// known by its end: "push rbp; [mov rbp, rsp;] sub rsp, N", or "sub rsp, N + 8; mov [rsp + N], rbp".
std::optional<FrameState> state_in_prologue(std::string_view code, uint64_t offset, uint64_t locals) {
  const std::string grow = locals == 0 ? "" : with_number("\x48\x83\xec", "\x48\x81\xec", locals);
  const std::string save = with_number("\x48\x89\x6c\x24", "\x48\x89\xac\x24", locals);
  const std::string forms[] = {std::string{kPushRbp} + grow,
                               std::string{kPushRbp}.append(kMoveRspToRbp) + grow, save};
  const std::string& form =
      *std::min_element(std::begin(forms), std::end(forms),
                        [&](const auto& a, const auto& b) { return code.find(a) < code.find(b); });
  const size_t start = code.find(form);
  if (start == std::string_view::npos) return FrameState::Unclear;
  if (offset >= start + form.size()) return std::nullopt;
  if (form == save) return offset == start ? FrameState::RbpNotSaved : FrameState::Absent;
  return offset <= start ? FrameState::Absent : FrameState::RbpPushed;
}

// Whether the instruction takes something off the stack, which must then be lower than the frame's size says.
bool shrinks_stack(std::string_view code) {
  if (code.starts_with("\x48\x83\xc4") || code.starts_with("\x48\x81\xc4")) return true;
  const auto opcode = field_of<uint8_t>(code, code.starts_with('\x41') || code.starts_with('\x48') ? 1 : 0);
  return (opcode & 0xf8) == 0x58 || opcode == 0x8f;
}

}  // namespace

bool follows_call_instruction(const TargetReader& memory, uint64_t pc) {
  const std::string code = memory.bytes(pc - 5, 5);
  // Direct, through a register, or through a word near a register's address.
  return code[0] == '\xe8' || (code[3] == '\xff' && (code[4] & 0xf8) == 0xd0) ||
         (code[2] == '\xff' && (code[3] & 0xf8) == 0x50);
}

FrameState frame_state_at(const TargetReader& memory, const Blob& blob, uint64_t pc) {
  // Method handle intrinsics, inline cache checks and the stubs that call the interpreter only jump on.
  if (blob.frame_bytes < 16 || pc < blob.verified_entry || (pc >= blob.stubs && pc < blob.deopt_handler))
    return FrameState::Absent;
  const uint64_t locals = blob.frame_bytes - 16;
  constexpr uint64_t kLongestPrologue = 128;
  const uint64_t entry = blob.osr_entry != 0 && pc >= blob.osr_entry ? blob.osr_entry : blob.verified_entry;
  if (pc - entry < kLongestPrologue) {
    if (const auto state = state_in_prologue(memory.bytes(entry, kLongestPrologue), pc - entry, locals))
      return *state;
  }
  // The wrappers of native methods have no safepoints, and end with `leave`.
  if (blob.safepoints.empty()) return FrameState::Unclear;

  // "add rsp, N; pop rbp", then a safepoint poll of one or two instructions, and a return or a jump.
  constexpr size_t kBefore = 24;
  const std::string code = memory.bytes(pc - kBefore, kBefore + 8);
  const std::string epilogue = with_number("\x48\x83\xc4", "\x48\x81\xc4", locals).append(kPopRbp);
  const std::string_view rest = std::string_view{code}.substr(kBefore);
  if (rest.starts_with(epilogue)) return FrameState::Whole;
  if (const size_t start = code.rfind(epilogue, kBefore); start != std::string::npos) {
    const size_t end = start + epilogue.size();
    if (end > kBefore) return FrameState::RbpPushed;
    if (end == kBefore) return FrameState::Absent;
    return FrameState::Unclear;
  }
  return shrinks_stack(rest) || rest.starts_with('\xc3') ? FrameState::Unclear : FrameState::Whole;
}

std::vector<MethodEntry> read_method_entries(const TargetReader& memory, const Layout& layout) {
  constexpr std::string_view kBuildFrame = "\x50\x55\x48\x8b\xec"sv;  // push rax; push rbp; mov rbp, rsp
  const auto& at = layout.interpreter;
  const uint64_t queue = memory.get(layout.interpreter_at), start = memory.get(queue + at.buffer);
  const std::string code = memory.bytes(start, memory.get<uint32_t>(queue + at.end));
  std::vector<MethodEntry> entries;
  for (uint64_t offset = 0; offset < code.size();) {
    const auto size = field_of<uint32_t>(code, offset + at.codelet_size);
    const uint64_t description = field_of(code, offset + at.codelet_description);
    if (size == 0) break;
    if (description != 0 && memory.c_string(description).starts_with("method entry point")) {
      const size_t found = std::string_view{code}.substr(offset, size).find(kBuildFrame);
      const uint64_t begin = start + offset;
      entries.push_back({begin, begin + size, begin + (found < size ? found + kBuildFrame.size() : size)});
    }
    offset += size;
  }
  return entries;
}

}  // namespace scorch::runtimes::jvm
