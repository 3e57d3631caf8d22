#include "scorch/capture/kernel_symbols.h"

#include <unistd.h>

#include <algorithm>
#include <charconv>

#include "scorch/base/files.h"
#include "scorch/base/output.h"
#include "scorch/base/private_folder.h"
#include "scorch/base/text.h"

namespace scorch::capture {
namespace {

// The listing has no sizes, so a symbol ends at the next. After a module's last there may be a long gap,
// holding code that is not listed.
constexpr uint64_t kMaxSymbolBytes = uint64_t{256} << 10;
constexpr uint64_t kKernelPageBytes = 4096;

bool is_code(char type) { return type == 't' || type == 'T' || type == 'w' || type == 'W'; }

}  // namespace

KernelSymbols::KernelSymbols(std::string listing) : listing_(std::move(listing)) {
  const std::string_view text = std::string_view(listing_).substr(0, UINT32_MAX);
  constexpr size_t kShortLineBytes = 32;
  symbols_.reserve(text.size() / kShortLineBytes);
  for (size_t line = 0, end = 0; line < text.size(); line = end + 1) {
    end = std::min(text.find('\n', line), text.size());
    uint64_t start = 0;
    const char* rest = std::from_chars(text.data() + line, text.data() + end, start, 16).ptr;
    constexpr int kTypeColumn = sizeof " T " - 1;
    if (start != 0 && text.data() + end - rest > kTypeColumn)
      symbols_.push_back({start, static_cast<uint32_t>(rest + kTypeColumn - text.data()), rest[1]});
  }
  const auto by_address = [](const Entry& a, const Entry& b) { return a.start < b.start; };
  // Only the modules, which come last, are out of order.
  const auto unsorted = std::is_sorted_until(symbols_.begin(), symbols_.end(), by_address);
  std::stable_sort(unsorted, symbols_.end(), by_address);
  std::inplace_merge(symbols_.begin(), unsorted, symbols_.end(), by_address);
}

KernelSymbols KernelSymbols::of_file(const std::string& path) {
  constexpr size_t kLargeListingBytes = size_t{16} << 20;
  return KernelSymbols(read_file(path, kLargeListingBytes).value_or(""));
}

KernelSymbols KernelSymbols::of_this_kernel() {
  const auto folder = cache_folder("kernel");
  const auto boot = read_file("/proc/sys/kernel/random/boot_id");
  if (!folder || !boot) return of_file("/proc/kallsyms");
  const std::string path = *folder + "kallsyms";
  // As the last line it also shows that the file is whole, and it is not read as a symbol.
  const std::string stamp = formatted("# {} {}\n", trim(*boot), loaded_modules("/proc/modules"));
  if (KernelSymbols cached = of_file(path); cached.listing_.ends_with(stamp)) return cached;
  KernelSymbols fresh = of_file("/proc/kallsyms");
  if (fresh.empty()) return fresh;
  try {
    // The kernel's addresses are a secret from most users.
    Output out = Output::to_path(path, FileAccess{::geteuid(), ::getegid(), 0600});
    out.write(fresh.listing_);
    out.write(stamp);
    out.commit();
  } catch (const Error&) {
    // The disk may be full, or read-only.
  }
  return fresh;
}

std::string loaded_modules(const std::string& path) {
  const std::string listing = read_file(path).value_or("");
  std::string modules;
  for (const std::string_view line : split(listing, '\n'))
    modules.append(line.substr(0, line.find(' ')))
        .append(line.substr(std::min(line.find(" 0x"), line.size())));
  return modules;
}

KernelSymbol KernelSymbols::describe(const Entry& entry) const {
  std::string_view line = std::string_view(listing_).substr(entry.name_offset);
  line = line.substr(0, line.find('\n'));
  KernelSymbol symbol{.start = entry.start, .name = line.substr(0, line.find('\t'))};
  if (const std::string_view rest = line.substr(symbol.name.size()); rest.starts_with("\t["))
    symbol.module = rest.substr(2, rest.find(']') - 2);
  return symbol;
}

std::optional<uint64_t> KernelSymbols::address_of(std::string_view name) const {
  for (const Entry& entry : symbols_)
    if (describe(entry).name == name) return entry.start;
  return std::nullopt;
}

std::optional<KernelSymbol> KernelSymbols::find(uint64_t address) const {
  const auto next = std::partition_point(symbols_.begin(), symbols_.end(),
                                         [address](const Entry& entry) { return entry.start <= address; });
  // Of several names for one address, section markers and aliases have the most leading underscores.
  std::optional<KernelSymbol> best;
  for (auto entry = next; entry != symbols_.begin() && entry[-1].start == next[-1].start; --entry) {
    const KernelSymbol alias = describe(entry[-1]);
    if (is_code(entry[-1].type) &&
        (!best || alias.name.find_first_not_of('_') < best->name.find_first_not_of('_')))
      best = alias;
  }
  if (!best) return std::nullopt;
  const bool ends_at_next = next != symbols_.end() && next->start - best->start <= kMaxSymbolBytes;
  best->size = ends_at_next ? next->start - best->start : kKernelPageBytes;
  return address - best->start < best->size ? best : std::nullopt;
}

void KernelSymbols::write_covering(std::vector<uint64_t> addresses, std::unordered_set<uint64_t>& written,
                                   RecordSink& sink) const {
  capture::write_covering(
      std::move(addresses), [this](uint64_t address) { return find(address); }, written, sink);
}

void write_covering(std::vector<uint64_t> addresses, const SymbolLookup& find,
                    std::unordered_set<uint64_t>& written, RecordSink& sink) {
  std::sort(addresses.begin(), addresses.end());
  uint64_t written_to = 0;
  for (const uint64_t address : addresses) {
    for (const uint64_t lookup : {address - 1, address}) {
      if (lookup < written_to) continue;
      if (const std::optional<KernelSymbol> symbol = find(lookup)) {
        if (written.insert(symbol->start).second) sink.write(*symbol);
        written_to = symbol->start + symbol->size;
      }
    }
  }
}

}  // namespace scorch::capture
