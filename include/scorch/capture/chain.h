#pragma once

#include <cstddef>
#include <cstdint>

namespace scorch::capture {

// How much of a stack that is not walked a capture keeps.
inline constexpr size_t kMaxStoredStackBytes = size_t{64} << 10;

// One frame of a walked chain. No user address needs the top bits, so they say what kind of frame it is.
class ChainWord {
 public:
  static constexpr uint32_t kMaxFunctionId = (1U << 24) - 1;

  explicit constexpr ChainWord(uint64_t bits) : bits_(bits) {}

  static constexpr ChainWord native(uint64_t pc, bool is_return_address) {
    return ChainWord{(pc & kAddressMask) | (is_return_address ? 0 : kExactOrInlined)};
  }
  // `function` is a ScriptFunction's id.
  static constexpr ChainWord script(uint32_t function, uint32_t line, bool inlined) {
    return ChainWord{kScript | (inlined ? kExactOrInlined : 0) | uint64_t{function & kMaxFunctionId} << 32 |
                     line};
  }
  // The same frame, as part of a runtime's own machinery.
  constexpr ChainWord as_machinery() const { return ChainWord{bits_ | kMachinery}; }

  constexpr uint64_t bits() const { return bits_; }
  constexpr bool is_script() const { return (bits_ & kScript) != 0; }
  constexpr bool is_machinery() const { return (bits_ & kMachinery) != 0; }

  constexpr uint64_t pc() const { return bits_ & kAddressMask; }
  constexpr bool is_return_address() const { return (bits_ & kExactOrInlined) == 0; }

  constexpr uint32_t function() const { return (bits_ >> 32) & kMaxFunctionId; }
  constexpr uint32_t line() const { return static_cast<uint32_t>(bits_); }
  constexpr bool is_inlined() const { return (bits_ & kExactOrInlined) != 0; }

 private:
  static constexpr uint64_t kScript = uint64_t{1} << 63;
  static constexpr uint64_t kExactOrInlined = uint64_t{1} << 62;
  static constexpr uint64_t kMachinery = uint64_t{1} << 61;
  static constexpr uint64_t kAddressMask = (uint64_t{1} << 57) - 1;

  uint64_t bits_;
};

}  // namespace scorch::capture
