#include "frame_namer.h"

#include <algorithm>

#include "scorch/base/parallel.h"
#include "scorch/profile/function_name.h"

namespace scorch {
namespace {

struct NamedModule {
  unwind::Module* module = nullptr;
  std::vector<uint64_t> addresses;
  std::vector<unwind::InlineChain> chains;
  ModuleId id{};

  const unwind::InlineChain& chain_at(uint64_t address) const {
    return chains[static_cast<size_t>(std::lower_bound(addresses.begin(), addresses.end(), address) -
                                      addresses.begin())];
  }
};

class FrameNamer {
 public:
  FrameNamer(const Locations& locations, const KernelNames& kernel, ProfileBuilder& builder)
      : locations_(locations.rows()), kernel_(kernel), builder_(builder) {}

  Table<LocationId, FrameRun> run(const ProcessTable& processes, std::set<std::string>& missing) {
    look_up_addresses(processes.saves_memory());
    demangle_symbols();
    for (NamedModule& named : modules_) {
      const elf::ElfFile* binary = named.module->binary();
      const std::string& path = named.module->path();
      if (binary == nullptr && path.starts_with('/')) missing.insert(path);
      const Bytes id =
          binary != nullptr ? binary->build_id() : as_bytes(processes.file_of(*named.module).build_id);
      named.id = builder_.intern(Module{builder_.intern(path), builder_.intern(to_hex(id)),
                                        builder_.intern(named.module->problem())});
    }
    add_jit_modules();
    Table<LocationId, FrameRun> runs;
    runs.reserve(locations_.size());
    for (const Location& location : locations_)
      runs.push_back(std::visit([this](const auto& kind) { return add_frames(kind); }, location));
    return runs;
  }

 private:
  NamedModule& named_module(unwind::Module* module) {
    const auto [entry, is_new] = module_index_.try_emplace(module, modules_.size());
    if (is_new) modules_.push_back({module});
    return modules_[entry->second];
  }

  void look_up_addresses(bool saves_memory) {
    for (const Location& location : locations_) {
      if (const auto* code = std::get_if<location::InBinary>(&location)) {
        named_module(code->module).addresses.push_back(code->address);
      } else if (const auto* cut = std::get_if<location::Cut>(&location);
                 cut != nullptr && cut->module != nullptr) {
        named_module(cut->module);
      }
    }
    const auto look_up = [&](size_t index) {
      NamedModule& named = modules_[index];
      std::sort(named.addresses.begin(), named.addresses.end());
      named.addresses.erase(std::unique(named.addresses.begin(), named.addresses.end()),
                            named.addresses.end());
      named.chains = named.module->name(named.addresses);
    };
    if (!saves_memory) return parallel_for(modules_.size(), look_up);
    for (size_t index = 0; index < modules_.size(); ++index) {
      look_up(index);
      modules_[index].module->release_pages();
    }
  }

  // A module gives the same text from the same place, so where it lies is a cheaper key than what it says.
  void demangle_symbols() {
    std::vector<std::string_view> symbols;
    for (const NamedModule& named : modules_) {
      for (const unwind::InlineChain& chain : named.chains) {
        for (const unwind::SourceFrame& frame : chain) {
          if (frame.is_symbol && strings_.try_emplace(frame.function.data()).second)
            symbols.push_back(frame.function);
        }
      }
    }
    constexpr size_t kBatch = 256;
    std::vector<std::string> names(symbols.size());
    parallel_for((symbols.size() + kBatch - 1) / kBatch, [&](size_t batch) {
      for (size_t i = batch * kBatch; i < std::min((batch + 1) * kBatch, symbols.size()); ++i)
        names[i] = function_name(symbols[i]);
    });
    for (size_t i = 0; i < symbols.size(); ++i)
      strings_[symbols[i].data()] = builder_.intern(names[i].empty() ? symbols[i] : names[i]);
  }

  StringId string_id(std::string_view text) {
    if (text.empty()) return StringId::Empty;
    const auto [entry, is_new] = strings_.try_emplace(text.data());
    if (is_new) entry->second = builder_.intern(text);
    return entry->second;
  }

  static const unwind::JitFunction* jit_function(const location::InJitCode& at) {
    return at.function != nullptr ? at.function : at.code->find_in_map(at.address, at.map_bytes);
  }

  void add_jit_modules() {
    std::vector<JitCode*> in_order;
    absl::flat_hash_map<const JitCode*, bool> in_trouble;
    for (const Location& location : locations_) {
      const auto* at = std::get_if<location::InJitCode>(&location);
      const auto* cut = std::get_if<location::Cut>(&location);
      JitCode* code = at != nullptr ? at->code : cut != nullptr ? cut->jit : nullptr;
      if (code == nullptr) continue;
      if (in_trouble.try_emplace(code).second) in_order.emplace_back(code)->refresh_map();
      in_trouble[code] |= at != nullptr ? jit_function(*at) == nullptr : cut->code_at_fault;
    }
    for (const JitCode* code : in_order) {
      jit_modules_[code] =
          builder_.intern(Module{.path = builder_.intern(code->path()),
                                 .problem = builder_.intern(in_trouble[code] ? code->remedy() : "")});
    }
  }

  // Frames are added without interning, which would index every one so far.
  FrameRun one(const Frame& frame) {
    return {static_cast<uint32_t>(builder_.profile().frames.add(frame)), 1};
  }

  FrameRun add_frames(const location::InBinary& at) {
    const NamedModule& named = named_module(at.module);
    auto& frames = builder_.profile().frames;
    FrameRun run{static_cast<uint32_t>(frames.size())};
    for (const unwind::SourceFrame& source : named.chain_at(at.address)) {
      frames.push_back({.address = at.address,
                        .function = string_id(source.function),
                        .module = named.id,
                        .file = string_id(source.file),
                        .line = source.line,
                        .inlined = run.count++ > 0,
                        .inferred = at.inferred,
                        .unnamed = source.unnamed,
                        .defined_in = string_id(source.defined_in),
                        .runtime = at.machinery});
    }
    return run;
  }

  FrameRun add_frames(const location::InKernel& at) { return one(kernel_.frame_at(at.address, builder_)); }

  FrameRun add_frames(const location::InJitCode& at) {
    const unwind::JitFunction* function = jit_function(at);
    const auto* line = function != nullptr ? function->line_at(at.address) : nullptr;
    const Frame frame{
        .address = at.address,
        .function = builder_.intern(function != nullptr ? function_name(function->name) : "[jit]"),
        .module = jit_modules_[at.code],
        .file = line != nullptr ? string_id(*line->file) : StringId::Empty,
        .line = line != nullptr ? line->number : 0,
        .kind = FrameKind::Jit,
        .inferred = at.inferred,
        .unnamed = function == nullptr,
        .runtime = at.machinery};
    // Locations that differ only in how much of the perf map was written mostly have the same frame.
    const auto [known, is_new] = jit_frames_.try_emplace(
        location::InJitCode{at.code, at.address, function, 0, at.inferred, at.machinery});
    if (is_new) known->second = one(frame);
    return known->second;
  }

  FrameRun add_frames(const location::InScript& at) {
    const std::string_view language = at.kind == FrameKind::Python ? "[python]"
                                      : at.kind == FrameKind::Java ? "[java]"
                                                                   : "[javascript]";
    return one({.function = at.function,
                .module = builder_.intern(Module{builder_.intern(language)}),
                .file = at.file,
                .line = at.line,
                .kind = at.kind,
                .inlined = at.inlined,
                .unnamed = builder_.profile().strings[at.function] == "[unknown]",
                .defined_in = at.file,
                .runtime = at.machinery});
  }

  FrameRun add_frames(const location::Unmapped& at) {
    return one({.address = at.address, .function = builder_.intern("[unknown]"), .unnamed = true});
  }

  FrameRun add_frames(const location::Cut& cut) {
    const ModuleId module = cut.jit != nullptr      ? jit_modules_[cut.jit]
                            : cut.module != nullptr ? named_module(cut.module).id
                                                    : ModuleId::None;
    const auto [known, is_new] = cut_frames_.try_emplace(module);
    if (is_new)
      known->second = one({.function = builder_.intern(kCutName), .module = module, .kind = FrameKind::Cut});
    return known->second;
  }

  FrameRun add_frames(location::Unsampled) {
    return one({.function = builder_.intern(kUnsampledName), .kind = FrameKind::Unsampled});
  }

  FrameRun add_frames(location::Wait wait) {
    const std::string_view name = wait.kind == WaitKind::Preempted ? kPreemptedName : kWaitingName;
    return one({.function = builder_.intern(name), .kind = FrameKind::Waiting, .wait = wait.kind});
  }

  const Table<LocationId, Location>& locations_;
  const KernelNames& kernel_;
  ProfileBuilder& builder_;
  std::vector<NamedModule> modules_;
  absl::flat_hash_map<const unwind::Module*, size_t> module_index_;
  absl::flat_hash_map<const JitCode*, ModuleId> jit_modules_;
  absl::flat_hash_map<const void*, StringId> strings_;
  absl::flat_hash_map<location::InJitCode, FrameRun> jit_frames_;
  absl::flat_hash_map<ModuleId, FrameRun> cut_frames_;
};

}  // namespace

Table<LocationId, FrameRun> name_locations(const Locations& locations, const ProcessTable& processes,
                                           const KernelNames& kernel, ProfileBuilder& builder,
                                           std::set<std::string>& missing) {
  return FrameNamer{locations, kernel, builder}.run(processes, missing);
}

}  // namespace scorch
