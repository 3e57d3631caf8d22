#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <memory_resource>
#include <string_view>

namespace scorch::importers {

// Numbers distinct pieces of text from 0, keeping a copy of each.
class TextIndex {
 public:
  static constexpr uint32_t kAbsent = UINT32_MAX;

  uint32_t find(std::string_view text) const {
    const auto found = numbers_.find(absl::string_view(text.data(), text.size()));
    return found == numbers_.end() ? kAbsent : found->second;
  }

  // The text must be absent. Returns the copy, whose number is the previous size().
  std::string_view add(std::string_view text) {
    char* const copy = static_cast<char*>(copies_.allocate(text.size() + 1, 1));
    text.copy(copy, text.size());
    numbers_.emplace(absl::string_view(copy, text.size()), size());
    return {copy, text.size()};
  }

  uint32_t size() const { return static_cast<uint32_t>(numbers_.size()); }

 private:
  std::pmr::monotonic_buffer_resource copies_;
  absl::flat_hash_map<absl::string_view, uint32_t> numbers_;
};

}  // namespace scorch::importers
