#include "moved_code.h"

#include <elf.h>

#include <algorithm>

namespace scorch {

void MovedCode::remember(const unwind::MappedCode& code, const ProcessTable& processes) {
  const std::optional<uint64_t> bias = code.module->is_jit() ? std::nullopt : code.bias();
  if (!bias) return;
  for (const elf::Segment& segment : code.module->binary()->segments()) {
    const uint64_t start = *bias + segment.address;
    if (segment.type != PT_LOAD || (segment.flags & PF_X) == 0 ||
        std::any_of(texts_.begin(), texts_.end(), [&](const Text& text) { return text.start == start; }))
      continue;
    texts_.push_back({start, start + segment.file_size, *code.module->binary(), segment.offset,
                      processes.file_of(*code.module)});
  }
}

void MovedCode::before(const capture::Mapping& mapping, const ProcessTable& processes,
                       const unwind::AddressSpace& space) {
  if (const unwind::MappedCode* displaced = space.find(unwind::RuntimeAddr{mapping.start}))
    remember(*displaced, processes);
}

std::optional<capture::Mapping> MovedCode::find(uint64_t pc, const ProcessTable& processes,
                                                const unwind::AddressSpace& space, runtimes::Host& host) {
  const unwind::MappedCode* anonymous = space.find(unwind::RuntimeAddr{pc});
  if (std::exchange(looked_at_version_, space.version()) != space.version()) {
    // On attaching, only the parts that were not moved are seen, and they adjoin the rest.
    const std::span<const unwind::MappedCode> all = space.mappings();
    for (size_t next = 1; next < all.size(); ++next) {
      if (all[next - 1].end != all[next].start ||
          all[next - 1].module->is_jit() == all[next].module->is_jit())
        continue;
      remember(all[next - 1], processes);
      remember(all[next], processes);
    }
  }
  const auto text = std::find_if(texts_.begin(), texts_.end(),
                                 [&](const Text& one) { return one.start <= pc && pc < one.end; });
  if (text == texts_.end() || anonymous == nullptr) return std::nullopt;

  // A library may instead have been unloaded, and its place taken.
  std::array<std::byte, 64> now;
  const uint64_t from = std::max(pc / now.size() * now.size(), text->start);
  const Bytes image = text->file.image();
  const Bytes rest = image.subspan(std::min<uint64_t>(from - text->start + text->file_offset, image.size()));
  const Bytes then =
      rest.first(std::min<uint64_t>({rest.size(), text->end - from, now.size() - from % now.size()}));
  if (!host.read(from, std::span{now}.first(then.size()))) return std::nullopt;
  if (then.empty() || !std::equal(then.begin(), then.end(), now.begin())) {
    texts_.erase(text);
    return std::nullopt;
  }
  const uint64_t start = std::max(anonymous->start, text->start), end = std::min(anonymous->end, text->end);
  return capture::Mapping{.pid = host.pid(),
                          .start = start,
                          .length = end - start,
                          .file_offset = start - text->start + text->file_offset,
                          .path = text->recorded.path,
                          .build_id = as_bytes(text->recorded.build_id),
                          .stamp = text->recorded.stamp};
}

}  // namespace scorch
