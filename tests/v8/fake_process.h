#pragma once

#include "v8/stepper.h"

namespace scorch::runtimes::v8 {

// A process whose addresses are the offsets into some bytes, which start with its version, pc, sp and fp.
struct FakeProcess {
  static constexpr uint64_t kBuiltins = 0x100, kGenerated = 0x200;

  static Layout layout_of(size_t version) {
    const Layout::Offsets& offsets = kKnownOffsets[version % std::size(kKnownOffsets)];
    return {.offsets = offsets,
            .function_shared = 32,
            .bytecode_data = 64,
            .instructions_header = 128,
            .baseline_kind = 10,
            .wasm_frame = 4,
            .code = 200,
            .instructions = offsets.code_start == 0 ? 200U : 201U,
            .bytecode = 202,
            .interpreter_data = 203,
            .shared = 204,
            .scope = 205,
            .script = 206,
            .bytecode_sizes = std::vector<uint8_t>(48, 2)};
  }

  explicit FakeProcess(std::string memory) : bytes(std::move(memory)) {}

  bool read(uint64_t address, std::span<std::byte> into) const {
    if (address > bytes.size() || into.size() > bytes.size() - address) return false;
    std::memcpy(into.data(), bytes.data() + address, into.size());
    return true;
  }
  uint64_t word(uint64_t address) const {
    uint64_t value = 0;
    read(address, std::as_writable_bytes(std::span{&value, 1}));
    return value;
  }

  std::vector<Running> walk(bool is_interrupted) {
    const auto place_of = [](uint64_t pc) {
      return pc >= kGenerated ? Place::Generated : pc >= kBuiltins ? Place::Builtin : Place::Native;
    };
    Registers registers;
    registers.set(16, word(8));
    registers.set(7, word(16));
    registers.set(6, word(24));
    stepper.next_round();
    std::vector<Running> frames;
    while (frames.size() < 16 && place_of(registers.value[16]) != Place::Native) {
      if (stepper.step(registers, {0, as_bytes(bytes)}, std::exchange(is_interrupted, false), place_of,
                       frames.emplace_back()))
        break;
    }
    return frames;
  }

  std::string bytes;
  Stepper stepper{std::bind_front(&FakeProcess::read, this), layout_of(word(0))};
};

}  // namespace scorch::runtimes::v8
