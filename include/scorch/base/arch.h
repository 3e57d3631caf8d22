#pragma once

#include <array>
#include <cstdint>

namespace scorch {

enum class Arch : uint8_t { Other, X86_64, Aarch64 };

#if defined(__x86_64__)
inline constexpr Arch kHostArch = Arch::X86_64;
#elif defined(__aarch64__)
inline constexpr Arch kHostArch = Arch::Aarch64;
#else
#error "scorch runs on x86-64 and aarch64"
#endif

// User registers by DWARF number. x86-64: rax rdx rcx rbx rsi rdi rbp rsp r8-r15 rip. aarch64: x0-x30 sp pc.
struct Registers {
  static constexpr unsigned kMax = 33;
  std::array<uint64_t, kMax> value{};
  uint64_t known = 0;  // bit n is set when value[n] holds

  bool has(unsigned number) const { return number < kMax && ((known >> number) & 1) != 0; }
  void set(unsigned number, uint64_t word) {
    value[number] = word;
    known |= uint64_t{1} << number;
  }
};

constexpr unsigned fp_register(Arch arch) { return arch == Arch::Aarch64 ? 29 : 6; }
constexpr unsigned sp_register(Arch arch) { return arch == Arch::Aarch64 ? 31 : 7; }
constexpr unsigned pc_register(Arch arch) { return arch == Arch::Aarch64 ? 32 : 16; }

}  // namespace scorch
