#include "frame_namer.h"

#include <absl/container/flat_hash_set.h>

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

  std::string problem() const {
    if (!module->problem().empty()) return module->problem();
    const auto is_unnamed = [](const unwind::InlineChain& chain) { return chain.front().unnamed; };
    const bool is_stripped =
        module->path() != "[vdso]" && std::any_of(chains.begin(), chains.end(), is_unnamed);
    return is_stripped ? "it is stripped; install its debug package, or record with --debuginfod" : "";
  }
};

class FrameNamer {
 public:
  FrameNamer(const Locations& locations, const KernelNames& kernel, ProfileBuilder& builder)
      : locations_(locations.rows()), kernel_(kernel), builder_(builder) {}

  Table<LocationId, FrameRun> run(const ProcessTable& processes, std::set<std::string>& missing) {
    look_up_addresses();
    demangle_symbols();
    for (NamedModule& named : modules_) {
      const elf::ElfFile* binary = named.module->binary();
      const std::string& path = named.module->path();
      if (binary == nullptr && path.starts_with('/')) missing.insert(path);
      const Bytes id =
          binary != nullptr ? binary->build_id() : as_bytes(processes.build_id_of(*named.module));
      named.id = builder_.intern(
          Module{builder_.intern(path), builder_.intern(to_hex(id)), builder_.intern(named.problem())});
    }
    add_jit_modules();
    Table<LocationId, FrameRun> runs;
    runs.reserve(locations_.size());
    for (const Location& location : locations_) runs.push_back(add_frames(location));
    return runs;
  }

 private:
  static bool is_in_binary(const Location& location) {
    return location.site != nullptr && location.jit == nullptr;
  }

  NamedModule& module_of(const Location& location) {
    const auto [entry, is_new] = module_index_.try_emplace(location.site->module, modules_.size());
    if (is_new) modules_.push_back({location.site->module});
    return modules_[entry->second];
  }

  void look_up_addresses() {
    for (const Location& location : locations_) {
      if (!is_in_binary(location)) continue;
      NamedModule& named = module_of(location);
      if (location.kind == FrameKind::User) named.addresses.push_back(location.address);
    }
    parallel_for(modules_.size(), [&](size_t index) {
      NamedModule& named = modules_[index];
      std::sort(named.addresses.begin(), named.addresses.end());
      named.addresses.erase(std::unique(named.addresses.begin(), named.addresses.end()),
                            named.addresses.end());
      named.chains = named.module->name(named.addresses);
    });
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

  static const unwind::JitFunction* jit_function(const Location& location) {
    return location.jit_function != nullptr ? location.jit_function
                                            : location.jit->find_in_map(location.address);
  }

  void add_jit_modules() {
    absl::flat_hash_set<const JitCode*> refreshed, in_trouble;
    for (const Location& location : locations_) {
      if (location.jit == nullptr) continue;
      if (refreshed.insert(location.jit).second) location.jit->refresh_map();
      if (location.kind == FrameKind::Cut ? location.module_at_fault : jit_function(location) == nullptr)
        in_trouble.insert(location.jit);
    }
    for (const Location& location : locations_) {
      if (location.jit == nullptr || jit_modules_.contains(location.jit)) continue;
      const std::string problem = in_trouble.contains(location.jit) ? location.jit->remedy() : "";
      jit_modules_[location.jit] = builder_.intern(
          Module{.path = builder_.intern(location.jit->path()), .problem = builder_.intern(problem)});
    }
  }

  Frame jit_frame(const Location& location) {
    const unwind::JitFunction* function = jit_function(location);
    const auto* line = function != nullptr ? function->line_at(location.address) : nullptr;
    return {.address = location.address,
            .function = builder_.intern(function != nullptr ? function_name(function->name) : "[jit]"),
            .module = jit_modules_[location.jit],
            .file = line != nullptr ? string_id(*line->file) : StringId::Empty,
            .line = line != nullptr ? line->number : 0,
            .kind = FrameKind::Jit,
            .inferred = location.inferred,
            .unnamed = function == nullptr};
  }

  // Found by hand, since interning would index every frame added so far.
  FrameId marker_frame(const Location& location) {
    auto& frames = builder_.profile().frames;
    if (location.preempted)
      return frames.add(
          {.function = builder_.intern(kPreemptedName), .kind = location.kind, .wait = WaitKind::Preempted});
    ModuleId module = ModuleId::None;
    if (location.jit != nullptr) module = jit_modules_[location.jit];
    if (is_in_binary(location)) module = module_of(location).id;
    const auto [entry, is_new] = markers_.try_emplace(std::pair(location.kind, module));
    if (is_new)
      entry->second = frames.add(
          {.function = builder_.intern(marker_name(location.kind)), .module = module, .kind = location.kind});
    return entry->second;
  }

  FrameRun add_frames(const Location& location) {
    const auto one = [](FrameId id) { return FrameRun{static_cast<uint32_t>(id), 1}; };
    auto& frames = builder_.profile().frames;
    if (location.kind == FrameKind::Kernel)
      return one(frames.add(kernel_.frame_at(location.address, builder_)));
    if (location.kind == FrameKind::Jit) return one(frames.add(jit_frame(location)));
    if (location.kind != FrameKind::User) return one(marker_frame(location));
    if (location.site == nullptr)
      return one(frames.add(
          {.address = location.address, .function = builder_.intern("[unknown]"), .unnamed = true}));
    const NamedModule& named = module_of(location);
    FrameRun run{static_cast<uint32_t>(frames.size())};
    for (const unwind::SourceFrame& source : named.chain_at(location.address)) {
      frames.push_back({.address = location.address,
                        .function = string_id(source.function),
                        .module = named.id,
                        .file = string_id(source.file),
                        .line = source.line,
                        .inlined = run.count++ > 0,
                        .inferred = location.inferred,
                        .unnamed = source.unnamed});
    }
    return run;
  }

  const Table<LocationId, Location>& locations_;
  const KernelNames& kernel_;
  ProfileBuilder& builder_;
  std::vector<NamedModule> modules_;
  absl::flat_hash_map<const unwind::Module*, size_t> module_index_;
  absl::flat_hash_map<const JitCode*, ModuleId> jit_modules_;
  absl::flat_hash_map<const void*, StringId> strings_;
  absl::flat_hash_map<std::pair<FrameKind, ModuleId>, FrameId> markers_;
};

}  // namespace

Table<LocationId, FrameRun> name_locations(const Locations& locations, const ProcessTable& processes,
                                           const KernelNames& kernel, ProfileBuilder& builder,
                                           std::set<std::string>& missing) {
  return FrameNamer{locations, kernel, builder}.run(processes, missing);
}

}  // namespace scorch
