#include <algorithm>
#include <span>

#include "disassembler.h"
#include "listing.h"
#include "scorch/base/text.h"
#include "scorch/profile/function_name.h"

namespace scorch {
namespace {

constexpr size_t kContextInstructions = 8;
constexpr uint64_t kMaxFunctionBytes = uint64_t{4} << 20;

using Sites = std::span<const SiteCost>;

std::vector<elf::ElfFile> extra_symbol_files(const elf::ElfFile& binary, const std::string& path,
                                             const Listing& listing) {
  std::vector<elf::ElfFile> files;
  try {
    if (auto debug = elf::find_debug_file(binary, path, listing.options.search))
      files.push_back(std::move(*debug));
    if (auto mini = elf::mini_debug_info(binary)) files.push_back(std::move(*mini));
  } catch (const Error& error) {
    listing.files.note(error.what());
  }
  return files;
}

// Lists one binary's part of the function: its own code, its clones, and the hosts that it is inlined into.
class ModuleLister {
 public:
  ModuleLister(const Listing& listing, ModuleId module, const elf::ElfFile& binary, TextTable& table)
      : listing_(listing),
        module_(module),
        binary_(binary),
        table_(table),
        path_(listing.profile.strings[listing.profile.modules[module].path]),
        symbol_files_(extra_symbol_files(binary, path_, listing)),
        symbols_(binary, symbol_files_),
        find_lines_(listing.options.open_lines(binary, path_)) {}

  void list(Sites sites) {
    while (!sites.empty()) {
      const uint64_t first = sites[0].frame.address;
      const elf::Symbol* symbol = symbol_at(first);
      const auto end = std::find_if(sites.begin() + 1, sites.end(), [&](const SiteCost& site) {
        return symbol_at(site.frame.address) != symbol || site.frame.address - first > kMaxFunctionBytes;
      });
      const Sites inside{sites.begin(), end};
      table_.add_heading(formatted(
          "{} in {}", symbol != nullptr ? function_name(symbol->name) : "code without a symbol", path_));
      list_instructions(instructions_around(inside, symbol), inside);
      sites = {end, sites.end()};
    }
  }

 private:
  const elf::Symbol* symbol_at(uint64_t address) const {
    const elf::Symbol* symbol = symbols_.find(elf::ImageAddr{address});
    return symbol != nullptr && symbol->end - symbol->start <= kMaxFunctionBytes ? symbol : nullptr;
  }

  std::vector<Instruction> instructions_around(Sites sites, const elf::Symbol* symbol) const {
    // A sampled address starts an instruction, whereas a caller's is the last byte of one.
    std::vector<uint64_t> starts;
    for (const SiteCost& site : sites) {
      if (site.cost.self > 0) starts.push_back(site.frame.address);
    }
    if (symbol != nullptr) return disassemble(binary_, symbols_, symbol->start, symbol->end, starts);
    if (starts.empty()) return {};
    return disassemble(binary_, symbols_, starts[0], sites.back().frame.address + 1, starts);
  }

  void list_instructions(const std::vector<Instruction>& instructions, Sites sites) {
    std::vector<Cost> costs(instructions.size());
    for (const SiteCost& site : sites) {
      const uint64_t address = site.frame.address;
      const auto covering =
          std::partition_point(instructions.begin(), instructions.end(),
                               [&](const Instruction& i) { return i.address + i.size <= address; });
      if (covering == instructions.end() || covering->address > address) {
        table_.add(listing_.row(site.cost, formatted("{:x}", address), "  (not decoded)"));
        continue;
      }
      Cost& cost = costs[static_cast<size_t>(covering - instructions.begin())];
      cost.self += site.cost.self;
      cost.total += site.cost.total;
    }
    const std::vector<bool> shown = listing_.entries_to_show(costs, kContextInstructions);
    std::vector<uint64_t> addresses;
    for (const Instruction& instruction : instructions) addresses.push_back(instruction.address);
    const std::vector<SourceLine> places = find_lines_(addresses);
    SourceLine previous;
    for (size_t i = 0; i < instructions.size(); ++i) {
      if (!shown[i]) {
        if (i == 0 || shown[i - 1]) table_.add(listing_.row({}, "...", ""));
        previous = {};
        continue;
      }
      const SourceLine& place = places[i];
      if (place != previous && place.line != 0) {
        const std::string text = listing_.files.line_text(place, module_);
        table_.add({.name = std::string(
                        trim(formatted("{}:{}  {}", base_name(place.file), place.line, trim(text))))});
        previous = place;
      }
      table_.add(
          listing_.row(costs[i], formatted("{:x}", instructions[i].address), "  " + instructions[i].text));
    }
  }

  const Listing& listing_;
  ModuleId module_;
  const elf::ElfFile& binary_;
  TextTable& table_;
  std::string path_;
  std::vector<elf::ElfFile> symbol_files_;
  elf::SymbolIndex symbols_;
  LineFinder find_lines_;
};

}  // namespace

std::optional<TextTable> list_assembly(const Listing& listing) {
  const auto& sites = listing.costs.addresses;
  TextTable table = Listing::table("address", "instruction");
  bool listed = false;
  for (auto first = sites.begin(), end = first; first != sites.end(); first = end) {
    const Frame& frame = first->frame;
    end = std::find_if(first, sites.end(),
                       [&](const SiteCost& site) { return site.frame.module != frame.module; });
    const bool has_file =
        frame.kind == FrameKind::User && frame.address != 0 &&
        listing.profile.strings[listing.profile.modules[frame.module].path].starts_with('/');
    if (is_script(frame.kind) || frame.kind == FrameKind::Jit) {
      listing.files.note("a runtime's machine code is not recorded\nfor its source, leave out --asm");
    } else if (!has_file) {
      listing.files.note("the profile names no binary for this code, so it has no instructions to show");
    } else if (const elf::ElfFile* binary = listing.files.binary(frame.module)) {
      ModuleLister(listing, frame.module, *binary, table).list({first, end});
      listed = true;
    }
  }
  return listed ? std::optional(std::move(table)) : std::nullopt;
}

}  // namespace scorch
