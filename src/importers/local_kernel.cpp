#include "local_kernel.h"

#include <sys/utsname.h>

#include "scorch/base/files.h"
#include "scorch/base/text.h"

namespace scorch::importers {
namespace {

constexpr std::string_view kKernelImage = "[kernel.kallsyms]";

// "/lib/modules/6.1/kvm-intel.ko.xz" and "[kvm_intel]" are both "kvm_intel".
std::string module_name(std::string_view path) {
  path = base_name(path);
  if (path.starts_with('[')) path.remove_prefix(1);
  std::string name(path.substr(0, path.find_first_of(".]")));
  std::replace(name.begin(), name.end(), '-', '_');
  return name;
}

}  // namespace

LocalKernel::LocalKernel(const PerfHeader& header) {
  utsname system{};
  ::uname(&system);
  same_release_ = header.kernel == system.release;
  same_build_ = header.host == system.nodename;
}

void LocalKernel::add_mapping(const capture::Mapping& mapping) {
  if (!same_release_) return;
  if (!mapping.path.starts_with(kKernelImage)) {
    modules_.emplace(module_name(mapping.path), mapping.start);
    return;
  }
  anchor_ = mapping.path.substr(kKernelImage.size());
  anchor_address_ = mapping.file_offset;
  if (!mapping.build_id.empty())
    same_build_ =
        read_file("/sys/kernel/notes").value_or("").find(as_text(mapping.build_id)) != std::string::npos;
}

void LocalKernel::add_addresses(std::span<const uint64_t> chain) {
  if (chain.empty() || !same_build_ || anchor_.empty()) return;
  if (!symbols_.valid())
    symbols_ = std::async(std::launch::async | std::launch::deferred, capture::KernelSymbols::of_this_kernel);
  addresses_.insert(chain.begin(), chain.end());
}

void LocalKernel::write_symbols(capture::RecordSink& sink) {
  if (!symbols_.valid()) return;
  const capture::KernelSymbols symbols = symbols_.get();
  if (symbols.address_of(anchor_) != anchor_address_) return;

  // A module may have been loaded again since, elsewhere. A line is: NAME SIZE USES USERS STATE 0xADDRESS
  absl::flat_hash_set<std::string> unmoved{""};
  const std::string loaded = read_file("/proc/modules").value_or("");
  for (const std::string_view line : split(loaded, '\n')) {
    const std::vector<std::string_view> columns = split(line, ' ');
    if (columns.size() < 6 || !columns[5].starts_with("0x")) continue;
    const std::string name(columns[0]);
    if (modules_.contains(std::pair(name, parse_integer<uint64_t>(columns[5].substr(2), 16).value_or(0))))
      unmoved.insert(name);
  }
  std::vector<uint64_t> addresses;
  for (const uint64_t address : addresses_) {
    const auto symbol = symbols.find(address);
    if (symbol && unmoved.contains(std::string(symbol->module))) addresses.push_back(address);
  }
  std::unordered_set<uint64_t> written;
  symbols.write_covering(std::move(addresses), written, sink);
}

}  // namespace scorch::importers
