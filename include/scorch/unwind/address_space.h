#pragma once

#include <vector>

#include "scorch/unwind/module.h"

namespace scorch::unwind {

enum class RuntimeAddr : uint64_t {};

struct MappedCode {
  uint64_t start = 0;
  uint64_t end = 0;
  uint64_t file_offset = 0;
  Module* module = nullptr;  // borrowed

  elf::FileOffset offset_of(RuntimeAddr address) const {
    return elf::FileOffset{static_cast<uint64_t>(address) - start + file_offset};
  }
  // As a Site's address.
  uint64_t address_of(RuntimeAddr address) const;
  // What loading added to the binary's image addresses. Empty if the binary is missing, or has no code here.
  std::optional<uint64_t> bias() const;
};

// The executable mappings of a process.
class AddressSpace {
 public:
  // Replaces whatever it overlaps, since unmapping is never reported.
  void map(const MappedCode& code);
  const MappedCode* find(RuntimeAddr address) const;

  std::span<const MappedCode> mappings() const { return mappings_; }

  // Spaces with equal versions have equal mappings.
  uint64_t version() const { return version_; }

 private:
  std::vector<MappedCode> mappings_;  // sorted and disjoint
  uint64_t version_ = 0;
};

}  // namespace scorch::unwind
