#pragma once

#include "locations.h"
#include "name_prefetcher.h"
#include "process_table.h"
#include "sample_unwinder.h"
#include "scorch/capture/chain.h"
#include "scorch/profile/builder.h"

namespace scorch {

// The functions that ScriptFunction records have named. They outlast a profile.
class ScriptNames {
 public:
  struct Function {
    FrameKind kind = FrameKind::Python;
    std::string name = "[unknown]";
    std::string file;
    bool machinery = false;
    bool operator==(const Function&) const = default;
  };

  void add(const capture::ScriptFunction& function);
  const Function& operator[](uint32_t id) { return functions_[id]; }
  // Changes when an id takes a new meaning.
  uint32_t version() const { return version_; }

 private:
  absl::flat_hash_map<uint32_t, Function> functions_;
  uint32_t version_ = 0;
};

// The distinct stacks of one profile, as a tree whose frames stand for locations.
class StackTree {
 public:
  // What a thread's next stack is compared with, since it mostly repeats the last.
  struct Memory {
    struct Step {
      uint64_t key;  // a word of a walked chain, or else a LocationId
      StackId stack;
    };
    std::vector<Step> steps;  // root first
    StackId base{};           // what the first step was called from
    uint64_t context = 0;     // in which the words had their meaning; 0 for LocationIds
  };

  // All are borrowed. `strings` takes the names of script functions.
  StackTree(ProcessTable& processes, ScriptNames& scripts, NamePrefetcher& prefetcher,
            ProfileBuilder& strings);

  // Both take the frames of the kernel too.
  StackId add_walked(const capture::Sample& sample, Process& process, Memory& memory);
  StackId add_unwound(const capture::Sample& sample, const UserStack& user, Process& process, Memory& memory);

  StackId called_from(StackId caller, const Location& location) {
    return called_from(caller, locations_.intern(location));
  }

  const Locations& locations() const { return locations_; }
  // Ends the tree's growth.
  Table<StackId, StackNode> take_nodes();

 private:
  StackId called_from(StackId caller, LocationId location) {
    return nodes_->intern(caller, static_cast<FrameId>(location));
  }
  StackId with_kernel_frames(StackId stack, const capture::Sample& sample);
  StackId cut_root(StackEnd end, unwind::Module* last, const capture::Sample& sample, Process& process);
  location::InJitCode in_jit_code(uint64_t address, const capture::Sample& sample, Process& process);
  JitCode* jit_code_of(int32_t pid, Process& process);
  // Empty for JIT code, whose meaning depends on the time.
  std::optional<LocationId> lasting_location(capture::ChainWord word, const Process& process);

  struct CachedWord {
    uint64_t word = 0;
    uint64_t context = 0;
    LocationId location{};
  };

  ProcessTable& processes_;
  ScriptNames& scripts_;
  NamePrefetcher& prefetcher_;
  ProfileBuilder& strings_;
  std::optional<ProfileBuilder> nodes_{std::in_place};
  Locations locations_;
  absl::flat_hash_map<uint64_t, LocationId> kernel_locations_;
  absl::flat_hash_map<const JitCode*, std::shared_ptr<JitCode>> jit_code_;  // outlives its process
  std::vector<CachedWord> cache_;
  std::vector<LocationId> path_;  // of the sample in hand, root first
};

}  // namespace scorch
