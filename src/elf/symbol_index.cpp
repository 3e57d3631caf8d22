#include "scorch/elf/symbol_index.h"

#include <elf.h>

#include <algorithm>

#include "plt.h"
#include "scorch/base/byte_cursor.h"

namespace scorch::elf {
namespace {

// What counts against an alias. Each outweighs any sum of those after it that can apply together.
constexpr uint8_t kUnsizedRank = 64, kLocalRank = 32, kOldVersionRank = 16;
constexpr uint8_t kInternalRank = 14, kRankPerUnderscore = 4, kWeakRank = 1;
constexpr size_t kMostUnderscores = 3;

constexpr auto starts_earlier = [](const Symbol& a, const Symbol& b) { return a.start < b.start; };

Elf64_Sym read_symbol(ByteCursor& table, size_t word_bytes) {
  if (word_bytes == 8) return table.read<Elf64_Sym>();
  const auto narrow = table.read<Elf32_Sym>();
  return {narrow.st_name, narrow.st_info, narrow.st_other, narrow.st_shndx, narrow.st_value, narrow.st_size};
}

uint8_t rank_of(const Elf64_Sym& symbol) {
  const int binding = ELF64_ST_BIND(symbol.st_info);
  return static_cast<uint8_t>((symbol.st_size == 0 ? kUnsizedRank : 0) +
                              (binding == STB_LOCAL ? kLocalRank : 0) +
                              (binding == STB_WEAK ? kWeakRank : 0));
}

// Users know a function by its public name: "malloc", not "__GI___libc_malloc". Only aliases have their names
// read, since most of a large library's are never needed.
void put_best_first(std::span<Symbol> aliases) {
  for (Symbol& alias : aliases) {
    const bool is_internal = std::string_view(alias.name).starts_with("__GI_");
    const size_t underscores = std::min(std::strspn(alias.name, "_"), kMostUnderscores);
    alias.rank += static_cast<uint8_t>(is_internal ? kInternalRank : underscores * kRankPerUnderscore);
  }
  std::sort(aliases.begin(), aliases.end(), [](const Symbol& a, const Symbol& b) {
    return a.rank != b.rank ? a.rank < b.rank : std::strcmp(a.name, b.name) < 0;
  });
}

// Public C aliases such as fopen and fopen64 are not rivals: either is better than the name in the source.
bool is_tie(const Symbol& a, const Symbol& b) {
  const bool is_public_c = a.rank < kLocalRank && !std::string_view(a.name).starts_with("_Z");
  const auto unversioned = [](const char* name) { return std::string_view(name, std::strcspn(name, "@")); };
  return a.start == b.start && a.rank == b.rank && !is_public_c && unversioned(a.name) != unversioned(b.name);
}

// The full table repeats each exported symbol. Where nothing else has its address, their names need not be
// read to know that they are one.
void drop_repeats(std::vector<Symbol>& sorted, std::string_view exported_names) {
  const auto is_exported = [&](const Symbol& symbol) {
    return !std::less{}(symbol.name, exported_names.data()) &&
           std::less{}(symbol.name, exported_names.data() + exported_names.size());
  };
  auto kept = sorted.begin();
  for (auto first = sorted.begin(), last = first; first != sorted.end(); first = last) {
    last = std::find_if(first, sorted.end(), [&](const Symbol& next) { return next.start != first->start; });
    if (last - first == 2 && first[0].rank == first[1].rank && first[0].end == first[1].end &&
        is_exported(first[0]) != is_exported(first[1])) {
      *kept++ = is_exported(first[0]) ? first[0] : first[1];
    } else {
      for (; first != last; ++first) *kept++ = *first;
    }
  }
  sorted.erase(kept, sorted.end());
}

bool is_mangled(std::string_view name) { return name.starts_with("_Z") || name.starts_with("_R"); }

bool linker_may_fold(const ElfFile& file) {
  const Section* comment = file.section(".comment");
  const std::string_view tools = comment != nullptr ? as_text(comment->bytes) : "";
  return file.section(".note.gnu.gold-version") != nullptr || tools.find("LLD") != std::string_view::npos ||
         tools.find("mold") != std::string_view::npos;
}

}  // namespace

SymbolIndex::SymbolIndex(const ElfFile& binary, std::span<const ElfFile> others) {
  const auto add_tables = [&](const ElfFile& file) {
    for (const Section& section : file.sections()) {
      if (section.type == SHT_SYMTAB || section.type == SHT_DYNSYM) add_table(file, section);
    }
  };
  linker_may_fold_ = linker_may_fold(binary);
  add_tables(binary);
  for (const ElfFile& file : others) add_tables(file);
  std::sort(symbols_.begin(), symbols_.end(), starts_earlier);
  if (const Section* names = binary.section(".dynstr")) drop_repeats(symbols_, as_text(names->bytes));
  merge();
  add_plt_stubs(binary);
}

void SymbolIndex::add_table(const ElfFile& file, const Section& table) {
  const auto& sections = file.sections();
  if (table.link >= sections.size() || (table.flags & SHF_COMPRESSED) != 0) return;
  const std::string_view names = as_text(sections[table.link].bytes);
  if (!names.ends_with('\0')) return;
  const Section* versions = table.type == SHT_DYNSYM ? file.section(".gnu.version") : nullptr;
  ByteCursor version_list{versions != nullptr ? versions->bytes : Bytes{}};
  const size_t symbol_bytes = file.word_bytes() == 8 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
  symbols_.reserve(symbols_.size() + table.bytes.size() / symbol_bytes);
  const bool has_headers = table.index != 0;
  uint32_t current_file = 0;

  for (ByteCursor entries{table.bytes}; entries.remaining() >= symbol_bytes;) {
    const Elf64_Sym symbol = read_symbol(entries, file.word_bytes());
    const uint16_t version = version_list.remaining() >= 2 ? version_list.read<uint16_t>() : 0;
    const int type = ELF64_ST_TYPE(symbol.st_info);
    if (type == STT_FILE && symbol.st_name < names.size()) {
      current_file = names[symbol.st_name] != '\0' ? static_cast<uint32_t>(files_.size()) : 0;
      files_.push_back(names.data() + symbol.st_name);
    }
    if (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) continue;
    if (symbol.st_shndx == SHN_UNDEF || symbol.st_name == 0 || symbol.st_name >= names.size()) continue;
    const Section* home =
        has_headers && symbol.st_shndx < sections.size() ? &sections[symbol.st_shndx] : nullptr;
    const bool in_code = home != nullptr && (home->flags & SHF_EXECINSTR) != 0;
    if (!in_code && (type == STT_NOTYPE || symbol.st_size == 0)) continue;
    if (home != nullptr && is_plt_section(home->name)) continue;
    const char* name = names.data() + symbol.st_name;
    // Arm's "$x" and "$d" mark code and data, and ".L" starts an assembler's own label.
    if (type == STT_NOTYPE && (name[0] == '$' || name[0] == '.')) continue;

    const uint64_t end = symbol.st_size != 0 ? symbol.st_value + symbol.st_size : home->address + home->size;
    const bool is_old =
        (version & 0x8000) != 0 ||
        (table.type == SHT_SYMTAB && std::strchr(name, '@') != nullptr && std::strstr(name, "@@") == nullptr);
    const auto rank = static_cast<uint8_t>(rank_of(symbol) + (is_old ? kOldVersionRank : 0));
    const int binding = ELF64_ST_BIND(symbol.st_info);
    const bool is_local = binding == STB_LOCAL && ELF64_ST_VISIBILITY(symbol.st_other) == STV_DEFAULT;
    if (end > symbol.st_value) {
      symbols_.push_back({symbol.st_value, end, name, rank, symbol.st_size != 0, false,
                          binding == STB_WEAK || is_old, is_local ? current_file : 0});
    }
  }
}

// C libraries give one function several names on purpose. Those are weak, start with an underscore, or
// contain one another.
void SymbolIndex::note_sharers(std::span<Symbol> aliases) {
  constexpr size_t kMostCompared = 64;
  std::vector<const char*> names;
  for (const Symbol& alias : aliases) {
    const std::string_view name = alias.name;
    const auto resembles = [&](std::string_view other) {
      return name.find(other) != std::string_view::npos || other.find(name) != std::string_view::npos;
    };
    const bool is_own_function =
        is_mangled(name) ||
        (linker_may_fold_ && !alias.weak && !name.starts_with('_') &&
         std::none_of(names.begin(),
                      names.begin() + static_cast<ptrdiff_t>(std::min(names.size(), kMostCompared)),
                      resembles));
    if (alias.sized && is_own_function && (names.empty() || name != names.back()))
      names.push_back(alias.name);
  }
  if (names.size() < 2) return;
  aliases.front().tied = true;
  sharers_[aliases.front().start] = std::move(names);
}

std::span<const char* const> SymbolIndex::sharers_of(const Symbol& symbol) const {
  const auto found = symbol.tied ? sharers_.find(symbol.start) : sharers_.end();
  return found != sharers_.end() ? found->second : std::span<const char* const>{};
}

std::string_view SymbolIndex::file_of(const Symbol& symbol) const {
  const std::string_view name = symbol.name;
  if (symbol.file == 0) return {};
  if (is_mangled(name))
    return name.starts_with("_ZL") || name.find("_GLOBAL__N") != std::string_view::npos ? files_[symbol.file]
                                                                                        : "";
  // "parse.cold" is local even if "parse" is not.
  const size_t dot = name.find('.');
  if (dot != std::string_view::npos && !shared_c_names_) {
    shared_c_names_.emplace();
    for (const Symbol& other : symbols_) {
      if (other.file == 0 && !is_mangled(other.name)) shared_c_names_->insert(other.name);
    }
  }
  return dot != std::string_view::npos && shared_c_names_->contains(name.substr(0, dot))
             ? ""
             : files_[symbol.file];
}

// Leaves one symbol for each address: the best alias, and of nested symbols the inner one.
void SymbolIndex::merge() {
  for (auto first = symbols_.begin(), last = first; first != symbols_.end(); first = last) {
    last =
        std::find_if(first, symbols_.end(), [&](const Symbol& next) { return next.start != first->start; });
    if (last - first == 1) continue;
    put_best_first({first, last});
    note_sharers({first, last});
  }
  std::vector<Symbol> merged;
  std::vector<Symbol> remainders;  // of symbols that go on after one nested in them, innermost last
  merged.reserve(symbols_.size());
  const auto resume_before = [&](uint64_t address) {
    for (; !remainders.empty() && merged.back().end < address; remainders.pop_back()) {
      remainders.back().start = merged.back().end;
      if (remainders.back().start < remainders.back().end) merged.push_back(remainders.back());
    }
  };
  uint64_t previous_start = UINT64_MAX;
  for (const Symbol& symbol : symbols_) {
    if (std::exchange(previous_start, symbol.start) == symbol.start) {
      Symbol& best = merged.back();
      best.tied = best.tied || is_tie(best, symbol);
      continue;
    }
    resume_before(symbol.start);
    if (!merged.empty() && merged.back().end > symbol.start) {
      if (merged.back().sized && !symbol.sized) continue;  // a label inside a function
      if (merged.back().sized) remainders.push_back(merged.back());
      merged.back().end = symbol.start;
    }
    merged.push_back(symbol);
  }
  resume_before(UINT64_MAX);
  symbols_ = std::move(merged);
}

void SymbolIndex::add_plt_stubs(const ElfFile& binary) {
  std::vector<Symbol> stubs;
  for (const PltStub& stub : find_plt_stubs(binary)) {
    std::string_view target = stub.target;
    // A stub for an ifunc knows only the address of the function that picks the implementation.
    if (const Symbol* picker = target.empty() ? find(ImageAddr{stub.picker}) : nullptr) target = picker->name;
    stub_names_.push_back(target.empty() ? "[plt]"
                                         : std::string(target.substr(0, target.find('@'))) + "@plt");
    stubs.push_back({stub.start, stub.end, stub_names_.back().c_str()});
  }
  std::sort(stubs.begin(), stubs.end(), starts_earlier);
  const auto first_stub = symbols_.insert(symbols_.end(), stubs.begin(), stubs.end());
  std::inplace_merge(symbols_.begin(), first_stub, symbols_.end(), starts_earlier);
}

const Symbol* SymbolIndex::find(ImageAddr address) const {
  const auto after =
      std::upper_bound(symbols_.begin(), symbols_.end(), raw(address),
                       [](uint64_t value, const Symbol& symbol) { return value < symbol.start; });
  return after != symbols_.begin() && raw(address) < after[-1].end ? &after[-1] : nullptr;
}

}  // namespace scorch::elf
