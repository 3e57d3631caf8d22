#include "scorch/unwind/address_space.h"

#include <absl/container/inlined_vector.h>

#include <elf.h>

#include <algorithm>
#include <atomic>

namespace scorch::unwind {

uint64_t MappedCode::address_of(RuntimeAddr address) const {
  if (module->binary() == nullptr) return raw(offset_of(address));
  const auto in_image = module->binary()->to_image(offset_of(address));
  return in_image ? raw(*in_image) : UINT64_MAX;
}

// A mapping starts on a page, and so perhaps in the tail of the segment before.
std::optional<uint64_t> MappedCode::bias() const {
  if (module->binary() == nullptr) return std::nullopt;
  for (const elf::Segment& segment : module->binary()->segments()) {
    if (segment.type == PT_LOAD && (segment.flags & PF_X) != 0 &&
        segment.offset < file_offset + (end - start) && file_offset < segment.offset + segment.file_size)
      return start - file_offset + segment.offset - segment.address;
  }
  return std::nullopt;
}

void AddressSpace::map(const MappedCode& code) {
  if (code.end <= code.start) return;
  const auto first = std::partition_point(mappings_.begin(), mappings_.end(),
                                          [&](const MappedCode& old) { return old.end <= code.start; });
  const auto last = std::partition_point(first, mappings_.end(),
                                         [&](const MappedCode& old) { return old.start < code.end; });
  // Runtimes flip the protection of their code pages all the time, and each flip is reported as a mapping.
  if (first != last && first->start <= code.start && first->end >= code.end && first->module == code.module &&
      raw(first->offset_of(RuntimeAddr{code.start})) == code.file_offset) {
    return;
  }
  absl::InlinedVector<MappedCode, 3> replacement;
  if (first != last && first->start < code.start)
    replacement.push_back({first->start, code.start, first->file_offset, first->module});
  replacement.push_back(code);
  if (first != last && last[-1].end > code.end) {
    replacement.push_back(
        {code.end, last[-1].end, raw(last[-1].offset_of(RuntimeAddr{code.end})), last[-1].module});
  }
  mappings_.insert(mappings_.erase(first, last), replacement.begin(), replacement.end());
  static std::atomic<uint64_t> last_version{0};
  version_ = ++last_version;
}

const MappedCode* AddressSpace::find(RuntimeAddr address) const {
  const auto value = static_cast<uint64_t>(address);
  const auto found = std::partition_point(mappings_.begin(), mappings_.end(),
                                          [&](const MappedCode& code) { return code.end <= value; });
  return found != mappings_.end() && found->start <= value ? &*found : nullptr;
}

}  // namespace scorch::unwind
