#include "x86_frames.h"

#include <array>

namespace scorch::runtimes::v8 {
namespace {

constexpr std::string_view kMakeFrame = "\x55\x48\x89\xe5";  // push rbp; mov rbp, rsp

// The length of an instruction that may stand between leaving a frame and returning, or 0.
size_t epilogue_instruction_bytes(const uint8_t* code) {
  const size_t prefix = (code[0] & 0xf0) == 0x40 ? 1 : 0;
  const uint8_t operation = code[prefix], operand = code[prefix + 1];
  if ((operation & 0xf0) == 0x50) return prefix + 1;            // push, pop
  if (operation == 0x83 && operand >= 0xf8) return prefix + 3;  // cmp with the count of arguments
  if (operation == 0x8d && operand == 0x24) return prefix + 3;  // lea rsp, past the arguments
  if (operation == 0x8d && operand == 0x64) return prefix + 4;  // the same, and the receiver
  if (operation == 0x7f) return 2;                              // jg
  return operation == 0x0f && operand == 0x8f ? 6 : 0;          // jg, far
}

}  // namespace

uint64_t prologue_bytes(const Heap& heap, uint64_t start, bool is_baseline) {
  const auto bytes = heap.field<std::array<char, 96>>(start, 0);
  const std::string_view code{bytes.data(), bytes.size()};
  // Baseline code loads two registers and calls a routine to make its frame.
  if (is_baseline) return 32;
  const size_t at = code.find(kMakeFrame);
  return at == code.npos ? 0 : at + kMakeFrame.size();
}

std::optional<Instructions::Window> Instructions::read(uint64_t address) {
  constexpr size_t kMostWindows = 1 << 16;
  if (windows_.size() > kMostWindows) windows_.clear();
  // A page that V8 has given back reads as zeros.
  if (const auto window = heap_.field<Window>(0, address); window != Window{})
    return windows_[address] = window;
  const auto known = windows_.find(address);
  return known != windows_.end() ? std::optional{known->second} : std::nullopt;
}

std::optional<bool> Instructions::is_between_frames(uint64_t pc) {
  const auto window = read(pc);
  if (!window) return std::nullopt;
  const Window& code = *window;
  const std::string_view text{reinterpret_cast<const char*>(code.data()), code.size()};
  if (text.starts_with(kMakeFrame) || text.starts_with(kMakeFrame.substr(1))) return true;
  for (size_t at = 0, size = 1; size != 0 && at + 2 < code.size(); at += size) {
    if (code[at] == 0xc3 || code[at] == 0xc2) return true;  // ret
    size = epilogue_instruction_bytes(&code[at]);
  }
  return false;
}

std::optional<bool> Instructions::follows_call(uint64_t pc) {
  const auto window = read(pc - sizeof(Window));
  if (!window) return std::nullopt;
  const auto code = std::span{*window}.last<8>();
  if (code[3] == 0xe8) return true;
  // Through a register, or through memory with a displacement of one byte or four.
  const auto is_indirect = [&](size_t bytes, uint8_t mode) {
    return code[8 - bytes] == 0xff && (code[9 - bytes] & 0xf8) == mode;
  };
  return is_indirect(2, 0xd0) || is_indirect(3, 0x50) || is_indirect(6, 0x90);
}

}  // namespace scorch::runtimes::v8
