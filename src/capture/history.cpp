#include "history.h"

#include <bit>
#include <utility>

#include "file_format.h"

namespace scorch::capture {
namespace {

constexpr size_t kWord = sizeof(uint64_t);
constexpr size_t kGroupBytes = 64 * kWord;  // one word of mask covers it
constexpr uint64_t kPageBytes = 4096;
constexpr uint64_t kMaxWindowBytes = 2 * kMaxStackBytes;
// No user address needs the top bits, and without them sums cannot wrap.
constexpr uint64_t kAddressMask = UINT64_MAX >> 2;

uint64_t load_word(const std::byte* at) {
  uint64_t word;
  std::memcpy(&word, at, kWord);
  return word;
}

// Appends a mask of the words that differ, then those words. Which ones do is too random to branch on.
void append_changed_words(const std::byte* now, const std::byte* before, size_t count, std::string& out) {
  uint64_t packed[1 + kGroupBytes / kWord];
  uint64_t mask = 0;
  size_t used = 1;
  for (size_t i = 0; i < count; ++i) {
    const uint64_t word = load_word(now + i * kWord);
    const uint64_t changed = word != load_word(before + i * kWord);
    packed[used] = word;
    used += changed;
    mask |= changed << i;
  }
  packed[0] = mask;
  out.append(as_text(std::as_bytes(std::span{packed, used})));
}

}  // namespace

std::span<std::byte> StackHistory::cover(uint64_t address, size_t size) {
  address &= kAddressMask;
  const uint64_t old_end = start_ + window_.size();
  if (address < start_ || address + size > old_end) {
    uint64_t start = address / kPageBytes * kPageBytes;
    uint64_t end = (address + size + kPageBytes - 1) / kPageBytes * kPageBytes;
    if (!window_.empty() && std::max(end, old_end) - std::min(start, start_) <= kMaxWindowBytes) {
      start = std::min(start, start_);
      end = std::max(end, old_end);
    }
    std::vector<std::byte> window(end - start);
    if (const uint64_t from = std::max(start, start_), to = std::min(end, old_end); from < to)
      std::memcpy(&window[from - start], &window_[from - start_], to - from);
    window_ = std::move(window);
    start_ = start;
  }
  return std::span{window_}.subspan(address - start_, size);
}

void StackHistory::encode(uint64_t address, Bytes stack, std::string& out) {
  stack = stack.first(std::min(stack.size(), kMaxStackBytes));
  append_varint(out, stack.size());
  if (stack.empty()) return;
  const std::span<std::byte> known = cover(address, stack.size());
  const size_t word_bytes = stack.size() / kWord * kWord;
  size_t step = 1;
  for (size_t offset = 0; offset < word_bytes; offset += kGroupBytes, ++step) {
    const size_t size = std::min(kGroupBytes, word_bytes - offset);
    if (std::memcmp(&stack[offset], &known[offset], size) == 0) continue;
    append_varint(out, std::exchange(step, 0));
    append_changed_words(&stack[offset], &known[offset], size / kWord, out);
    std::memcpy(&known[offset], &stack[offset], size);
  }
  append_varint(out, 0);
  const Bytes tail = stack.subspan(word_bytes);
  out.append(as_text(tail));
  std::copy(tail.begin(), tail.end(), known.last(tail.size()).begin());
}

Bytes StackHistory::decode(uint64_t address, ByteCursor& in) {
  const uint64_t size = in.varint();
  if (size == 0) return {};
  if (size > kMaxStackBytes)
    fail("a stack copy of {} bytes is over the limit of {} KB", size, kMaxStackBytes >> 10);
  const std::span<std::byte> stack = cover(address, size);
  size_t group_end = 0;
  while (const uint64_t step = in.varint()) {
    group_end += std::min<uint64_t>(step, kMaxStackBytes) * kGroupBytes;
    const size_t offset = group_end - kGroupBytes;
    auto mask = in.read<uint64_t>();
    if (mask == 0 || offset + std::bit_width(mask) * kWord > size) fail("a stack word lies outside its copy");
    for (; mask != 0; mask &= mask - 1)
      std::memcpy(&stack[offset + std::countr_zero(mask) * kWord], in.take(kWord).data(), kWord);
  }
  const Bytes tail = in.take(size % kWord);
  std::copy(tail.begin(), tail.end(), stack.last(tail.size()).begin());
  return stack;
}

std::span<const uint64_t> ChainHistory::replace_leaves(size_t shared, Bytes leaves) {
  length_ = shared + leaves.size() / kWord;
  if (length_ > space_.size()) space_.insert(space_.begin(), std::bit_ceil(length_) - space_.size(), 0);
  const std::span<uint64_t> chain = std::span{space_}.last(length_);
  std::copy(leaves.begin(), leaves.end(), std::as_writable_bytes(chain).begin());
  return chain;
}

void ChainHistory::encode(std::span<const uint64_t> chain, std::string& out) {
  chain = chain.first(std::min(chain.size(), kMaxChainLength));
  const auto last = std::span{space_}.last(length_);
  const auto shared = static_cast<size_t>(
      std::mismatch(chain.rbegin(), chain.rend(), last.rbegin(), last.rend()).first - chain.rbegin());
  const Bytes leaves = std::as_bytes(chain.first(chain.size() - shared));
  append_varint(out, shared);
  append_varint(out, chain.size() - shared);
  out.append(as_text(leaves));
  replace_leaves(shared, leaves);
}

std::span<const uint64_t> ChainHistory::decode(ByteCursor& in) {
  const uint64_t shared = in.varint();
  const uint64_t fresh = in.varint();
  if (shared > length_) fail("a call chain has an impossible length");
  if (fresh > kMaxChainLength - shared)
    fail("a call chain is over the limit of {} addresses", kMaxChainLength);
  return replace_leaves(shared, in.take(fresh * kWord));
}

void RegisterHistory::encode(const Registers& registers, std::string& out) {
  uint64_t changed = 0;
  for (unsigned number = 0; number < Registers::kMax; ++number)
    changed |= uint64_t{registers.has(number) && registers.value[number] != last_.value[number]} << number;
  append_varint(out, registers.known ^ std::exchange(last_.known, registers.known));
  append_varint(out, changed);
  for (; changed != 0; changed &= changed - 1) {
    const int number = std::countr_zero(changed);
    append_value(out, last_.value[number] = registers.value[number]);
  }
}

const Registers& RegisterHistory::decode(ByteCursor& in) {
  last_.known ^= in.varint();
  uint64_t changed = in.varint();
  if ((changed >> Registers::kMax) != 0) fail("a sample has a register that does not exist");
  for (; changed != 0; changed &= changed - 1) last_.value[std::countr_zero(changed)] = in.read<uint64_t>();
  return last_;
}

}  // namespace scorch::capture
