#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include <deque>

#include "binary_finder.h"
#include "scorch/resolve/resolver.h"
#include "scorch/unwind/address_space.h"

namespace scorch {

class JitCode;

// Whether a mapping with this path has no file.
bool is_anonymous(std::string_view path);

struct Process {
  unwind::AddressSpace space;
  std::string name;
  uint64_t started_ns = 0;  // 0 if it was running before the recording
  // It has begun an exec but has not yet been seen in the new program, so its registers may be the old one's.
  bool in_exec = false;
  std::string jitdump_path;
  bool runs_jvm = false;
  std::shared_ptr<JitCode> jit;
  int live_threads = 0;

  // Whether a sample with registers fell half-way through an exec, when the old program is gone and the new
  // one has not begun. Call it for each in turn.
  bool is_between_programs(const capture::Sample& sample, Arch arch) {
    in_exec = in_exec && !sample.kernel_chain.empty() &&
              (sample.stack.empty() ||
               space.find(unwind::RuntimeAddr{sample.registers->value[pc_register(arch)]}) == nullptr);
    return in_exec;
  }
};

struct ThreadState {
  int32_t pid = -1;
  std::string name;
  uint64_t name_version = 0;  // unique among all threads and names
  bool exited = false;
};

// Follows processes, threads and their mappings through the records.
class ProcessTable {
 public:
  ProcessTable(const ResolveOptions& options, bool use_debug_files);

  // Records that say nothing of processes are ignored.
  void apply(const capture::Record& record);

  // Both make the entry if there is none. A reference lasts until the next apply().
  Process& process(int32_t pid) { return processes_[pid]; }
  ThreadState& thread(capture::Task task);

  // Makes it if there is none.
  const std::shared_ptr<JitCode>& jit_code(int32_t pid, Process& process);

  bool is_alive(capture::Task task) const;

  // Writes the records from which another table would learn of the processes that still live.
  void describe(uint64_t time_ns, capture::RecordSink& sink) const;

  // Once many modules have piled up, and about once a minute in a recording of many slices, destroys those
  // that no process maps, with their sites, and returns true.
  bool drop_unmapped_modules();

  Arch arch() const { return arch_; }
  const BinaryFinder& finder() const { return finder_; }
  bool saves_memory() const { return saves_memory_; }
  const RecordedFile& file_of(const unwind::Module& module) const { return *files_.at(&module); }

 private:
  void map(const capture::Mapping& mapping);
  void rename(const capture::Comm& comm);
  void fork(const capture::Fork& fork);
  void exit(const capture::Exit& exit);
  void forget_oldest_exit();
  unwind::Module* module_for(const capture::Mapping& mapping, std::string_view path);

  const capture::PinnedFiles* pinned_;
  bool saves_memory_;
  std::string symfs_;
  uint64_t start_ns_ = 0;
  uint64_t start_unix_ns_ = 0;
  BinaryFinder finder_;
  std::optional<elf::SearchPaths> search_;
  Arch arch_ = kHostArch;
  std::optional<unwind::Module> jit_module_;
  struct KnownModule {
    RecordedFile file;
    std::optional<unwind::Module> module;
    uint64_t recent_mappings = 0;  // since modules were last dropped
  };
  absl::node_hash_map<std::string, KnownModule> modules_;
  std::string key_;  // for modules_; its memory is reused
  absl::flat_hash_map<const unwind::Module*, const RecordedFile*> files_;
  absl::node_hash_map<int32_t, Process> processes_;
  absl::node_hash_map<int32_t, ThreadState> threads_;
  std::deque<capture::Exit> recently_exited_;  // their last records may still be coming
  uint64_t name_versions_ = 0;
  size_t modules_kept_ = 0;
  uint64_t slice_end_ns_ = 0;
  uint64_t swept_ns_ = 0;
};

}  // namespace scorch
