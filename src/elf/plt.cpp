#include "plt.h"

#include <elf.h>

#include <unordered_map>

#include "scorch/base/byte_cursor.h"

namespace scorch::elf {
namespace {

using SlotTargets = std::unordered_map<uint64_t, PltStub>;

SlotTargets read_slot_targets(const ElfFile& binary) {
  const bool is_x86 = binary.arch() == Arch::X86_64;
  const uint32_t jump_slot = is_x86 ? R_X86_64_JUMP_SLOT : R_AARCH64_JUMP_SLOT;
  const uint32_t global_data = is_x86 ? R_X86_64_GLOB_DAT : R_AARCH64_GLOB_DAT;
  const uint32_t ifunc = is_x86 ? R_X86_64_IRELATIVE : R_AARCH64_IRELATIVE;
  const uint32_t relative = is_x86 ? R_X86_64_RELATIVE : R_AARCH64_RELATIVE;
  const auto& sections = binary.sections();
  SlotTargets targets;
  for (const Section& section : sections) {
    if (section.type != SHT_RELA || (section.flags & SHF_ALLOC) == 0 || section.link >= sections.size())
      continue;
    const Section& symbols = sections[section.link];
    const Bytes names = symbols.link < sections.size() ? sections[symbols.link].bytes : Bytes{};
    const auto entry = [&](size_t i) {
      return ByteCursor{section.bytes, i * sizeof(Elf64_Rela)}.read<Elf64_Rela>();
    };
    // From the end: linkers put the relative relocations first, and those can be megabytes.
    for (size_t i = section.bytes.size() / sizeof(Elf64_Rela); i-- > 0;) {
      const Elf64_Rela relocation = entry(i);
      const auto type = static_cast<uint32_t>(ELF64_R_TYPE(relocation.r_info));
      if (type == relative) break;
      if (type == ifunc) targets[relocation.r_offset].picker = static_cast<uint64_t>(relocation.r_addend);
      const uint64_t symbol_offset = ELF64_R_SYM(relocation.r_info) * sizeof(Elf64_Sym);
      if ((type != jump_slot && type != global_data) ||
          symbol_offset + sizeof(Elf64_Sym) > symbols.bytes.size())
        continue;
      const uint32_t name = ByteCursor{symbols.bytes, symbol_offset}.read<Elf64_Sym>().st_name;
      if (name < names.size()) targets[relocation.r_offset].target = ByteCursor{names, name}.c_string();
    }
  }
  return targets;
}

constexpr std::string_view kJumpThroughSlot = "\xff\x25";

void add_x86_stubs(const Section& plt, const SlotTargets& targets, std::vector<PltStub>& stubs) {
  const std::string_view code = as_text(plt.bytes);
  const bool is_packed = code.size() == 8 || (code.size() > 8 && code.starts_with(kJumpThroughSlot) &&
                                              code.substr(8).starts_with(kJumpThroughSlot));
  const size_t size = is_packed ? 8 : 16;
  for (size_t start = 0; start < code.size(); start += size) {
    const std::string_view entry = code.substr(start, size);
    PltStub stub;
    for (size_t at = 0; at + 6 <= entry.size(); ++at) {
      if (!entry.substr(at).starts_with(kJumpThroughSlot)) continue;
      const int64_t distance = ByteCursor{as_bytes(entry), at + 2}.read<int32_t>();
      const auto target = targets.find(plt.address + start + at + 6 + static_cast<uint64_t>(distance));
      if (target != targets.end()) stub = target->second;
    }
    stubs.push_back({plt.address + start, plt.address + start + entry.size(), stub.target, stub.picker});
  }
}

// Each stub is "adrp x16, page; ldr x17, [x16, offset]; ...", after a "bti c" in some.
void add_aarch64_stubs(const Section& plt, const SlotTargets& targets, std::vector<PltStub>& stubs) {
  constexpr uint32_t kBtiC = 0xd503245f;
  const auto word = [&](size_t at) { return ByteCursor{plt.bytes, at}.read<uint32_t>(); };
  const uint64_t end = plt.address + plt.bytes.size();
  stubs.push_back({plt.address, end});
  for (size_t at = 0; at + 8 <= plt.bytes.size(); at += 4) {
    const uint32_t adrp = word(at);
    const uint32_t load = word(at + 4);
    if ((adrp & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211) continue;
    const uint64_t pages = ((adrp >> 5) & 0x7ffff) << 2 | ((adrp >> 29) & 3);
    const auto distance = static_cast<uint64_t>(static_cast<int64_t>(pages << 43) >> 31);
    const auto target =
        targets.find(((plt.address + at) & ~uint64_t{0xfff}) + distance + ((load >> 10) & 0xfff) * 8);
    if (target == targets.end()) continue;
    const uint64_t start = plt.address + at - (at >= 4 && word(at - 4) == kBtiC ? 4 : 0);
    stubs.back().end = start;
    if (stubs.back().start == start) stubs.pop_back();
    stubs.push_back({start, end, target->second.target, target->second.picker});
  }
}

}  // namespace

std::vector<PltStub> find_plt_stubs(const ElfFile& binary) {
  std::vector<PltStub> stubs;
  if (binary.arch() == Arch::Other) return stubs;
  const SlotTargets targets = read_slot_targets(binary);
  for (const Section& section : binary.sections()) {
    if (!is_plt_section(section.name) || section.bytes.empty()) continue;
    (binary.arch() == Arch::X86_64 ? add_x86_stubs : add_aarch64_stubs)(section, targets, stubs);
  }
  return stubs;
}

}  // namespace scorch::elf
