#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <map>
#include <set>

#include "i386.h"
#include "module_files.h"
#include "plain_symbols.h"
#include "scorch/base/text.h"

namespace scorch::unwind {

struct Module::State {
  State(std::string path, std::function<elf::ElfFile()> open, const elf::SearchPaths* search)
      : files(std::move(path), std::move(open), search) {}

  Files files;
  std::string why_unnamed;  // of the addresses last named
  std::optional<Arch> jit_arch;
  std::deque<Site> sites;
  absl::flat_hash_map<uint64_t, Site*> sites_by_offset;
  std::deque<GeneralRule> traced_rules;
  std::map<const Site*, std::optional<uint64_t>> frame_pointer_offsets;
  std::map<std::optional<uint64_t>, std::string> made_up_names;
  std::optional<PlainSymbols> plain_symbols;
  std::set<std::string> respelt_names;

  template <class Lookup>
  auto from_go_table(Lookup lookup) -> decltype(lookup(*files.go_table())) {
    try {
      if (files.go_table() != nullptr) return lookup(*files.go_table());
    } catch (const Error& error) {
      files.note_problem(formatted("its Go table is corrupt: {}", error.what()));
    }
    return std::nullopt;
  }

  std::optional<Rule> rule_from_tables(uint64_t address) {
    if (auto rule = from_go_table([&](const GoTable& go) { return go.rule_at(address); })) return rule;
    if (auto rule = files.eh_frame()->rule_at(address)) return rule;
    // Free Pascal describes its entry code as though it had a caller.
    if (is_entry_code(address)) return Rule::stop(StackEnd::Root);
    return files.debug_frame() != nullptr ? files.debug_frame()->rule_at(address) : std::nullopt;
  }

  // The entry code of musl and of glibc's loader has no CFI, and may have no symbol.
  bool is_entry_code(uint64_t address) {
    constexpr uint64_t kEntryCodeBytes = 96;
    const uint64_t entry = raw(files.binary()->entry());
    if (entry == 0 || address - entry >= kEntryCodeBytes) return false;
    const elf::Symbol* symbol = files.symbol_at(address);
    return symbol == nullptr || lower_case(symbol->name).find("_start") != std::string::npos;
  }

  // In a stripped musl, the code that calls main or a thread's function has no symbol and never returns. It
  // is known by passing the result straight to the library's own exit.
  bool hands_result_to_exit(uint64_t return_address) {
    const Instruction* next = &files.tracer()->decode(return_address);
    if (next->flow == Instruction::Flow::Next) next = &files.tracer()->decode(return_address + next->size);
    const elf::Symbol* callee =
        next->flow == Instruction::Flow::Call ? files.symbol_at(next->destination) : nullptr;
    return callee != nullptr &&
           (callee->name == std::string_view("exit") || callee->name == std::string_view("pthread_exit")) &&
           (base_name(files.path()) == "libc.so" || base_name(files.path()).starts_with("ld-musl"));
  }

  Rule rule_from_code(uint64_t address, bool is_return_address) {
    const uint64_t pc = address + (is_return_address ? 1 : 0);
    const elf::Symbol* symbol = files.symbol_at(address);
    if (symbol == nullptr && is_return_address && hands_result_to_exit(pc)) return Rule::stop(StackEnd::Root);
    const uint64_t end = symbol != nullptr ? symbol->end : 0;
    auto traced = files.tracer()->trace_to_return(pc, end, is_return_address);
    if (!traced && symbol != nullptr) traced = files.tracer()->trace_from_start(symbol->start, end, pc);
    if (!traced) return architecture(files.binary()->arch()).frame_pointer_rule;
    return {.general = &traced_rules.emplace_back(std::move(*traced)),
            .kind = Rule::Kind::General,
            .guessed = true};
  }

  // Fiber libraries start a stack with the address of a function to return to. Go fakes calls of its own.
  bool is_planted_return(uint64_t pc) {
    const elf::Symbol* symbol = files.go_table() == nullptr ? files.symbol_at(pc) : nullptr;
    return symbol != nullptr && symbol->start == pc;
  }

  void describe(Site& site, bool is_return_address) {
    const elf::ElfFile& binary = *files.binary();
    if (binary.is_i386()) {
      site.rule = rule_from_tables(site.address).value_or(i386_code::frame_pointer_rule());
      site.follows_call = !is_return_address || site.rule.interrupted_caller ||
                          x86_64().follows_call(binary, site.address + 1);
    }
    if (binary.arch() == Arch::Other) return;
    const Architecture& machine = architecture(binary.arch());
    const uint64_t pc = site.address + (is_return_address ? 1 : 0);
    const auto rule = rule_from_tables(site.address);
    // No stub starts in the middle of a row, so the code need not be paged in to look for one.
    if (is_return_address && rule && !rule->interrupted_caller && rule->kind != Rule::Kind::Stop &&
        files.eh_frame()->row_goes_on_after(site.address)) {
      site.rule = *rule;
      site.follows_call.reset();
      return;
    }
    const bool follows_call = !is_return_address || machine.follows_call(binary, pc);
    // A return address that no call pushed points at a stub's first byte, so the byte before it tells
    // nothing.
    if (!rule || (!follows_call && (binary.arch() == Arch::Aarch64 || !rule->interrupted_caller))) {
      if (const auto stub = machine.known_stub(binary, pc)) {
        site.rule = *stub;
        site.address = pc;
        return;
      }
    }
    if (!follows_call && !(rule && rule->interrupted_caller) && is_planted_return(pc)) {
      site.rule = Rule::stop(StackEnd::Root);
      site.address = pc;
      site.follows_call = false;
      return;
    }
    site.rule = rule ? *rule : rule_from_code(site.address, is_return_address);
    if (site.rule.interrupted_caller && !follows_call) site.address = pc;
    site.follows_call = follows_call || site.rule.interrupted_caller || site.rule.end == StackEnd::Root;
  }

  std::optional<uint64_t> cfi_range_start(uint64_t address) {
    const bool is_covered =
        files.binary() != nullptr && files.fde_index() != nullptr && files.eh_frame()->rule_at(address);
    return is_covered ? files.fde_index()->start_before(address) : std::nullopt;
  }

  // One name for a whole stripped function, where CFI tells where it starts.
  SourceFrame made_up_frame(uint64_t address) {
    const std::optional<uint64_t> start = cfi_range_start(address);
    std::string& name = made_up_names[start];
    const std::string_view module = base_name(files.path());
    if (name.empty()) {
      name = start ? formatted("{}+{:#x}", module, *start) : bracketed(module);
    }
    return {.function = name, .unnamed = true};
  }

  void name_host(uint64_t address, InlineChain& chain) {
    SourceFrame& host = chain.empty() ? chain.emplace_back() : chain.front();
    const elf::Symbol* symbol = host.outranks_symbol ? nullptr : files.symbol_at(address);
    if (symbol != nullptr && (!symbol->tied || host.function.empty())) {
      if (!plain_symbols) plain_symbols.emplace(*files.binary());
      const auto respelt = host.function.empty() ? plain_symbols->source_name(symbol->name) : std::nullopt;
      if (host.function.empty()) host.defined_in = files.symbols()->file_of(*symbol);
      host.function = respelt ? std::string_view{*respelt_names.insert(*respelt).first} : symbol->name;
      host.is_symbol = !respelt;
    }
    for (SourceFrame& frame : chain) {
      if (frame.function.empty())
        frame = {made_up_frame(address).function, frame.file, frame.line, false, true};
    }
  }
};

Module::Module(std::string path, std::function<elf::ElfFile()> open, const elf::SearchPaths* search)
    : state_(std::make_unique<State>(std::move(path), std::move(open), search)) {}

Module::Module(Arch jit_arch) : Module("[jit]", nullptr, nullptr) { state_->jit_arch = jit_arch; }

Module::~Module() = default;

const std::string& Module::path() const { return state_->files.path(); }
bool Module::is_jit() const { return state_->jit_arch.has_value(); }
const elf::ElfFile* Module::binary() { return state_->files.binary(); }
std::string Module::problem() const {
  const std::string fault = state_->files.problem();
  return fault.empty() ? state_->why_unnamed : fault;
}
Module::Files& Module::files() { return state_->files; }

Site& Module::site(elf::FileOffset offset, bool is_return_address) {
  Site*& known = state_->sites_by_offset[raw(offset) * 2 + (is_return_address ? 1 : 0)];
  if (known != nullptr) return *known;
  Site& site = state_->sites.emplace_back(Site{.module = this, .address = raw(offset), .follows_call = true});
  known = &site;
  if (is_jit()) {
    site.rule = architecture(*state_->jit_arch).frame_pointer_rule;
  } else if (binary() == nullptr) {
    site.rule = Rule::stop(StackEnd::MissingBinary);
  } else if (const auto address = binary()->to_image(offset)) {
    site.address = raw(*address);
    state_->describe(site, is_return_address);
  } else {
    site.address = UINT64_MAX;  // in no segment, so that nothing names it
    site.follows_call = false;
  }
  return site;
}

std::optional<uint64_t> Module::frame_pointer_offset(const Site& site) {
  const auto [entry, is_new] = state_->frame_pointer_offsets.try_emplace(&site);
  if (!is_new || is_jit() || binary() == nullptr) return entry->second;
  // A caller's site is one byte short of an instruction.
  for (const uint64_t pc : {site.address + 1, site.address}) {
    if (const auto start = state_->cfi_range_start(site.address); start && !entry->second)
      entry->second = files().tracer()->frame_pointer_offset(*start, pc);
  }
  return entry->second;
}

bool Module::follows_call(const Site& site) {
  if (!site.follows_call)
    site.follows_call = architecture(binary()->arch()).follows_call(*binary(), site.address + 1);
  return *site.follows_call;
}

std::span<const char* const> Module::sharers_of(uint64_t address) {
  const bool has_symbols = binary() != nullptr && files().go_table() == nullptr;
  const elf::Symbol* symbol = has_symbols ? files().symbol_at(address) : nullptr;
  return symbol != nullptr ? files().symbols()->sharers_of(*symbol) : std::span<const char* const>{};
}

std::vector<SourceFrame> Module::callees(std::span<const uint64_t> addresses) {
  std::vector<SourceFrame> found(addresses.size());
  if (DebugInfo* dwarf = files().debug_info()) dwarf->name(addresses, found);
  return found;
}

void Module::release_pages() { files().release_pages(); }
void Module::forget_names() { files().forget_units(); }

void Module::prepare_names() {
  if (binary() == nullptr) return;
  if (files().go_table() != nullptr) return;  // it may need nothing else
  files().debug_info();
  files().symbols();
}

std::vector<InlineChain> Module::name(std::span<const uint64_t> addresses) {
  if (binary() == nullptr) return {addresses.size(), InlineChain{state_->made_up_frame(0)}};
  std::vector<InlineChain> chains(addresses.size());
  std::vector<size_t> places;  // of the addresses that are not Go's
  std::vector<uint64_t> others;
  for (size_t i = 0; i < addresses.size(); ++i) {
    if (auto go =
            state_->from_go_table([&](const GoTable& table) { return table.frames_at(addresses[i]); })) {
      chains[i] = std::move(*go);
    } else {
      places.push_back(i);
      others.push_back(addresses[i]);
    }
  }
  std::vector<InlineChain> found(others.size());
  if (DebugInfo* dwarf = others.empty() ? nullptr : files().debug_info()) {
    found = dwarf->name(others);
    files().note_problem(dwarf->problem());
  }
  for (size_t i = 0; i < others.size(); ++i)
    state_->name_host(others[i], chains[places[i]] = std::move(found[i]));
  const auto is_unnamed = [](const InlineChain& chain) { return chain.front().unnamed; };
  state_->why_unnamed =
      std::any_of(chains.begin(), chains.end(), is_unnamed) ? files().explain_unnamed() : "";
  return chains;
}

}  // namespace scorch::unwind
