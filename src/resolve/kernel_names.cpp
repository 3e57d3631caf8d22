#include "kernel_names.h"

#include "scorch/base/format.h"
#include "scorch/base/text.h"
#include "scorch/profile/function_name.h"

namespace scorch {
namespace {

constexpr std::string_view kKernel = "[kernel.kallsyms]";

}  // namespace

void KernelNames::add(const capture::KernelSymbol& symbol) {
  // Those of a module that has been unloaded.
  if (symbol.start + symbol.size > symbol.start)
    symbols_.erase(symbols_.lower_bound(symbol.start), symbols_.lower_bound(symbol.start + symbol.size));
  symbols_[symbol.start] = {symbol.size, function_name(symbol.name),
                            bracketed(symbol.module.empty() ? kKernel : symbol.module)};
}

void KernelNames::add(const capture::Mapping& mapping) {
  const std::string_view path =
      mapping.path.empty() || mapping.path.starts_with(kKernel) ? kKernel : mapping.path;
  modules_[mapping.start] = {mapping.length, bracketed(base_name(path)), std::string(path)};
}

const KernelNames::Range* KernelNames::find(const std::map<uint64_t, Range>& ranges, uint64_t address) {
  auto after = ranges.upper_bound(address);
  if (after == ranges.begin()) return nullptr;
  --after;
  return address - after->first < after->second.size ? &after->second : nullptr;
}

Frame KernelNames::frame_at(uint64_t address, ProfileBuilder& builder) const {
  const Range* symbol = find(symbols_, address);
  const Range* range = symbol != nullptr ? symbol : find(modules_, address);
  const std::string_view problem = symbols_.empty() ? "the recording has no kernel symbols; record as root, "
                                                      "and read a perf.data on the boot that made it"
                                                    : "";
  return {.address = address,
          .function = builder.intern(range != nullptr ? range->name : kKernel),
          .module = builder.intern(Module{.path = builder.intern(range != nullptr ? range->module : kKernel),
                                          .problem = builder.intern(problem)}),
          .kind = FrameKind::Kernel,
          .unnamed = symbol == nullptr};
}

}  // namespace scorch
