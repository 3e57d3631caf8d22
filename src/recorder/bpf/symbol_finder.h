#pragma once

#include <optional>

#include "messages.h"
#include "object.h"
#include "scorch/capture/records.h"

namespace scorch::recorder::bpf {

// Asks the kernel for the symbol at one address at a time, which is far quicker than having it list them all.
class SymbolFinder {
 public:
  // Empty where BPF may not be loaded.
  static std::optional<SymbolFinder> load();

  // The views last until the next call.
  std::optional<capture::KernelSymbol> find(uint64_t address);

 private:
  explicit SymbolFinder(Object object) : object_(std::move(object)) {}

  Object object_;
  SymbolQuery query_{};
};

// `text` is what the kernel printed for the address, such as "ext4_sync_file+0x1c/0x3a0 [ext4]".
std::optional<capture::KernelSymbol> parse_symbol(std::string_view text, uint64_t address);

}  // namespace scorch::recorder::bpf
