#pragma once

// What the writer and the reader both remember of a thread, so that a sample is stored as a difference.
// Each class holds the two directions of one encoding.

#include <span>
#include <string>
#include <vector>

#include "scorch/base/arch.h"
#include "scorch/base/byte_cursor.h"

namespace scorch::capture {

// A window on a thread's stack memory. It outlives a return, as a later call often leaves the same words.
class StackHistory {
 public:
  void encode(uint64_t address, Bytes stack, std::string& out);
  // The view lasts until the next call.
  Bytes decode(uint64_t address, ByteCursor& in);
  size_t memory_bytes() const { return window_.size(); }

 private:
  std::span<std::byte> cover(uint64_t address, size_t size);

  uint64_t start_ = 0;
  std::vector<std::byte> window_;
};

// A call chain, leaf first, which shares its root end with the previous one.
class ChainHistory {
 public:
  void encode(std::span<const uint64_t> chain, std::string& out);
  std::span<const uint64_t> decode(ByteCursor& in);
  size_t memory_bytes() const { return space_.size() * sizeof(uint64_t); }

 private:
  std::span<const uint64_t> replace_leaves(size_t shared, Bytes leaves);

  std::vector<uint64_t> space_;  // the chain is at the end, so that its root never moves
  size_t length_ = 0;
};

class RegisterHistory {
 public:
  void encode(const Registers& registers, std::string& out);
  const Registers& decode(ByteCursor& in);

 private:
  Registers last_;
};

}  // namespace scorch::capture
