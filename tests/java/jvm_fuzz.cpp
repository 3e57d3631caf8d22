#include "jvm/stepper.h"

using namespace scorch;
using namespace scorch::runtimes;

namespace {

// Small objects, so that a short input can hold a code heap, a blob and a method.
jvm::Layout small_layout(bool is_recent) {
  return {.major_version = is_recent ? 25 : 17,
          .code_heaps_at = 8,
          .interpreter_at = 16,
          .counters_at = 24,
          .heap_at = 32,
          .call_stub_return_at = 40,
          .growable_array = {0, 8},
          .code_heap = {0, 8, 16, 24, 0, 8},
          .interpreter = {0, 8, 0, 8},
          .blob = {16, 0, 8, 12},
          .nmethod = {112, 16, 24, 28, 32, 40, 44, 48, 56, 64, 64, 72, 80, 84, is_recent, 88, 96, 104, 84},
          .pc_desc = {8, 0, 4},
          .method = {0, 8},
          .const_method = {24, 0, 8, 12, 14, 16, 18},
          .pool = {16, 0, 8},
          .klass = {0, 8, 8, 12, is_recent, 40},
          .loader = {0, 8},
          .symbol = {0, 2}};
}

}  // namespace

// The input is the process's memory from address 0, and its stack too. The registers start at byte 48.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const Bytes image = std::as_bytes(std::span{data, size});
  const TargetReader memory{[&](uint64_t address, std::span<std::byte> into) {
    if (address > size || into.size() > size - address) return false;
    std::ranges::copy(image.subspan(address, into.size()), into.begin());
    return true;
  }};
  try {
    jvm::Frame frame{.stack = {0, image}, .time_ns = 1, .is_interrupted = true};
    for (unsigned number = 0; number <= pc_register(Arch::X86_64); ++number)
      frame.registers.set(number, memory.get<uint16_t>(48 + number * 2));
    jvm::Stepper stepper{memory, small_layout(size % 2 == 0)};
    jvm::Running running;
    for (int depth = 0;
         depth < 16 && stepper.owns(frame.pc(), frame.time_ns) && !stepper.step(frame, running);)
      ++depth;
    jvm::read_layout(memory, [](std::string_view name) { return name.size() * 8; });
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
