#pragma once

#include <functional>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "scorch/capture/records.h"

namespace scorch::capture {

// The code symbols of a kallsyms listing.
class KernelSymbols {
 public:
  explicit KernelSymbols(std::string listing);
  // The running kernel's; empty when it hides its addresses. The kernel takes tens of milliseconds to list
  // them, so they are cached until it boots again or its modules change. BPF programs' may be out of date.
  static KernelSymbols of_this_kernel();
  static KernelSymbols of_file(const std::string& path);

  bool empty() const { return symbols_.empty(); }
  std::optional<uint64_t> address_of(std::string_view name) const;
  // The views last as long as this object.
  std::optional<KernelSymbol> find(uint64_t address) const;
  // Writes each symbol that covers one of the addresses or, as a caller is looked up, the byte before one.
  // `written` has the starts of those that the sink already has.
  void write_covering(std::vector<uint64_t> addresses, std::unordered_set<uint64_t>& written,
                      RecordSink& sink) const;

 private:
  struct Entry {
    uint64_t start;
    uint32_t name_offset;  // into listing_
    char type;
  };

  KernelSymbol describe(const Entry& entry) const;

  std::string listing_;
  std::vector<Entry> symbols_;  // by address
};

// The names and addresses in a /proc/modules, without the counts of users, which change all the time.
std::string loaded_modules(const std::string& path);

// As KernelSymbols::write_covering, from any source of symbols.
using SymbolLookup = std::function<std::optional<KernelSymbol>(uint64_t address)>;
void write_covering(std::vector<uint64_t> addresses, const SymbolLookup& find,
                    std::unordered_set<uint64_t>& written, RecordSink& sink);

}  // namespace scorch::capture
