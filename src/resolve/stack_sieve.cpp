#include "stack_sieve.h"

#include <algorithm>

namespace scorch {
namespace {

using WordGroup = uint64_t __attribute__((vector_size(32)));
constexpr size_t kGroupWords = sizeof(WordGroup) / sizeof(uint64_t);

// Without branches, since which words stay is as good as random.
[[gnu::always_inline]] inline void blank_groups(uint64_t* words, size_t groups,
                                                const StackSieve::Ranges ranges, uint64_t base,
                                                uint64_t top) {
  constexpr uint64_t kWithoutSignature = kHostArch == Arch::Aarch64 ? UINT64_MAX >> 16 : UINT64_MAX;
  for (WordGroup place = base + WordGroup{0, 8, 16, 24}; groups > 0;
       --groups, words += kGroupWords, place += sizeof(WordGroup)) {
    WordGroup group;
    std::memcpy(&group, words, sizeof group);
    const WordGroup address = group & kWithoutSignature;
    // The top bit is set where a value lies between two bounds.
    WordGroup inside = ~(address - place) & ~(top - address);
#pragma GCC unroll 4
    for (const StackSieve::Range range : ranges) {
      const WordGroup offset = address - range.start;
      inside |= ~offset & (offset - range.size);
    }
    const WordGroup keep = 0 - (inside >> 63);
    group = (group & keep) | (StackSieve::kBlank & ~keep);
    std::memcpy(words, &group, sizeof group);
  }
}

void blank(uint64_t* words, size_t groups, const StackSieve::Ranges& ranges, uint64_t base, uint64_t top) {
#ifdef __x86_64__
  const auto with_avx2 = [&]() __attribute__((target("avx2"))) {
    blank_groups(words, groups, ranges, base, top);
  };
  if (__builtin_cpu_supports("avx2")) return with_avx2();
#endif
  blank_groups(words, groups, ranges, base, top);
}

}  // namespace

// A few ranges that hold every mapping, parted at the widest gaps.
void StackSieve::cover_code(const unwind::AddressSpace& space) {
  const std::span<const unwind::MappedCode> code = space.mappings();
  std::vector<size_t> firsts;
  for (size_t i = 1; i < code.size(); ++i) firsts.push_back(i);
  const auto parts = firsts.begin() + static_cast<ptrdiff_t>(std::min(firsts.size(), ranges_.size() - 1));
  const auto gap_before = [&](size_t i) { return code[i].start - code[i - 1].end; };
  std::partial_sort(firsts.begin(), parts, firsts.end(),
                    [&](size_t a, size_t b) { return gap_before(a) > gap_before(b); });
  firsts.erase(parts, firsts.end());
  firsts.insert(firsts.end(), {0, code.size()});
  std::sort(firsts.begin(), firsts.end());
  ranges_ = {};
  for (size_t i = 0; i + 1 < firsts.size() && !code.empty(); ++i) {
    // A call may be the last instruction of a mapping, so its end counts too.
    ranges_[i] = {code[firsts[i]].start, code[firsts[i + 1] - 1].end + 1 - code[firsts[i]].start};
  }
}

Bytes StackSieve::sift(unwind::StackView copy, const unwind::AddressSpace& space, uint64_t top,
                       uint64_t keep_from) {
  // Code may put the stack pointer anywhere for a moment.
  if (copy.base % sizeof(uint64_t) != 0 || copy.bytes.empty()) return copy.bytes;
  if (std::exchange(space_version_, space.version()) != space.version()) cover_code(space);
  words_.resize(std::max(words_.size(), copy.bytes.size() / sizeof(uint64_t) + 1));
  std::memcpy(words_.data(), copy.bytes.data(), copy.bytes.size());
  blank(words_.data(), std::min<uint64_t>(keep_from - copy.base, copy.bytes.size()) / sizeof(WordGroup),
        ranges_, copy.base, top);
  return std::as_bytes(std::span{words_}).first(copy.bytes.size());
}

}  // namespace scorch
