#include "scorch/elf/symbol_lookup.h"

#include <elf.h>

#include "scorch/base/byte_cursor.h"

namespace scorch::elf {
namespace {

// Stops when `visit` gives false.
template <class Visit>
void visit_symbols(const ElfFile& file, std::string_view prefix, Visit visit) {
  for (const std::string_view table_name : {".dynsym", ".symtab"}) {
    const Section* table = file.section(table_name);
    if (table == nullptr || table->entry_size != sizeof(Elf64_Sym) || table->link >= file.sections().size())
      continue;
    const Bytes names = file.sections()[table->link].bytes;
    for (ByteCursor in{table->bytes}; in.remaining() >= sizeof(Elf64_Sym);) {
      const auto symbol = in.read<Elf64_Sym>();
      if (symbol.st_shndx == SHN_UNDEF || symbol.st_name >= names.size()) continue;
      if (!as_text(names.subspan(symbol.st_name)).starts_with(prefix)) continue;
      const std::string_view name = ByteCursor{names, symbol.st_name}.c_string();
      if (!visit(NamedSymbol{name, ImageAddr{symbol.st_value}, symbol.st_size})) return;
    }
  }
}

}  // namespace

std::vector<NamedSymbol> symbols_starting(const ElfFile& file, std::string_view prefix) {
  std::vector<NamedSymbol> found;
  visit_symbols(file, prefix, [&](const NamedSymbol& symbol) {
    found.push_back(symbol);
    return true;
  });
  return found;
}

std::optional<NamedSymbol> find_symbol(const ElfFile& file, std::string_view name) {
  std::optional<NamedSymbol> found;
  visit_symbols(file, name, [&](const NamedSymbol& symbol) {
    if (symbol.name == name) found = symbol;
    return !found;
  });
  return found;
}

}  // namespace scorch::elf
