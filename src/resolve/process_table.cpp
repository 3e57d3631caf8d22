#include "process_table.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "jit_code.h"
#include "scorch/base/clock.h"
#include "scorch/base/format.h"
#include "scorch/base/paths.h"
#include "scorch/base/text.h"

namespace scorch {

bool is_anonymous(std::string_view path) {
  constexpr std::string_view kPrefixes[] = {"//anon", "/dev/zero", "/anon_hugepage", "/SYSV",
                                            "[anon",  "[heap]",    "[stack"};
  return path.empty() || std::any_of(std::begin(kPrefixes), std::end(kPrefixes),
                                     [&](auto prefix) { return path.starts_with(prefix); });
}

ProcessTable::ProcessTable(const ResolveOptions& options, bool use_debug_files)
    : pinned_(options.pinned),
      saves_memory_(options.saves_memory),
      symfs_(options.symfs),
      finder_(options.symfs, options.debuginfod) {
  if (!use_debug_files) return;
  search_.emplace().debuginfod = options.debuginfod;
  if (!options.symfs.empty()) search_->roots.insert(search_->roots.begin(), options.symfs);
}

void ProcessTable::apply(const capture::Record& record) {
  if (const auto* mapping = std::get_if<capture::Mapping>(&record)) {
    if (mapping->pid != -1) map(*mapping);
  } else if (const auto* comm = std::get_if<capture::Comm>(&record)) {
    rename(*comm);
  } else if (const auto* forked = std::get_if<capture::Fork>(&record)) {
    fork(*forked);
  } else if (const auto* exited = std::get_if<capture::Exit>(&record)) {
    exit(*exited);
  } else if (const auto* end = std::get_if<capture::End>(&record)) {
    slice_end_ns_ = end->time_ns;
  } else if (const auto* grown = std::get_if<capture::PerfMapSize>(&record)) {
    jit_code(grown->pid, process(grown->pid))->note_map_size(grown->time_ns, grown->bytes);
  } else if (const auto* vdso = std::get_if<capture::Vdso>(&record)) {
    finder_.set_vdso(vdso->image);
  } else if (const auto* session = std::get_if<capture::Session>(&record)) {
    arch_ = session->arch;
    start_ns_ = swept_ns_ = session->start_ns;
    start_unix_ns_ = session->start_unix_ns;
    finder_.set_session(*session);
  }
}

ThreadState& ProcessTable::thread(capture::Task task) {
  const auto [entry, is_new] = threads_.try_emplace(task.tid);
  if (is_new) {
    Process& owner = process(task.pid);
    ++owner.live_threads;
    const std::string unnamed = task.tid == 0 ? "swapper" : formatted(":{}", task.tid);
    entry->second = {task.pid, owner.name.empty() ? unnamed : owner.name, ++name_versions_};
  }
  return entry->second;
}

const std::shared_ptr<JitCode>& ProcessTable::jit_code(int32_t pid, Process& process) {
  if (process.jit) return process.jit;
  const bool knows_start = process.started_ns >= start_ns_ && start_ns_ != 0 && start_unix_ns_ != 0;
  process.jit = std::make_shared<JitCode>(JitCode::Origin{
      pid, process.name, process.runs_jvm, pinned_ != nullptr ? pinned_->process(pid) : std::nullopt, symfs_,
      finder_.is_local(), knows_start ? start_unix_ns_ + (process.started_ns - start_ns_) : 0});
  return process.jit;
}

bool ProcessTable::is_alive(capture::Task task) const {
  const auto found = threads_.find(task.tid);
  return found != threads_.end() && !found->second.exited;
}

void ProcessTable::describe(uint64_t time_ns, capture::RecordSink& sink) const {
  absl::flat_hash_set<int32_t> living;
  for (const auto& [tid, thread] : threads_) {
    if (!thread.exited) living.insert(thread.pid);
  }
  for (const auto& [pid, process] : processes_) {
    if (!living.contains(pid)) continue;
    // Its name outlasts its main thread.
    if (!process.name.empty()) sink.write(capture::Comm{time_ns, {pid, pid}, process.name});
    if (!process.jitdump_path.empty())
      sink.write(capture::Mapping{.time_ns = time_ns, .pid = pid, .path = process.jitdump_path});
    for (const unwind::MappedCode& code : process.space.mappings()) {
      capture::Mapping mapping{time_ns, pid, code.start, code.end - code.start, code.file_offset, "//anon"};
      if (const auto found = files_.find(code.module); found != files_.end()) {
        mapping.path = found->second->path;
        mapping.build_id = as_bytes(found->second->build_id);
        mapping.stamp = found->second->stamp;
      }
      sink.write(mapping);
    }
  }
  for (const auto& [tid, thread] : threads_) {
    if (!thread.exited && tid != thread.pid)
      sink.write(capture::Comm{time_ns, {thread.pid, tid}, thread.name});
  }
}

unwind::Module* ProcessTable::module_for(const capture::Mapping& mapping, std::string_view path) {
  key_.assign(path).append(1, '\0').append(as_text(mapping.build_id));
  if (mapping.build_id.empty()) append_value(key_, mapping.stamp);
  KnownModule& known = modules_[key_];
  if (!known.module) {
    known.file = {std::string(path), std::string(as_text(mapping.build_id)), mapping.stamp};
    known.module.emplace(
        known.file.path, [this, &known] { return finder_.open(known.file); }, search_ ? &*search_ : nullptr);
    files_[&*known.module] = &known.file;
    if (pinned_ != nullptr) known.file.pinned = pinned_->file(mapping);
  }
  ++known.recent_mappings;
  return &*known.module;
}

bool ProcessTable::drop_unmapped_modules() {
  constexpr size_t kSpareModules = 256;
  constexpr uint64_t kSweepEveryNs = 50 * kNsPerSecond;
  const bool is_crowded = modules_.size() >= 2 * modules_kept_ + kSpareModules;
  if (slice_end_ns_ > swept_ns_ + kSweepEveryNs) {
    swept_ns_ = slice_end_ns_;
    while (!recently_exited_.empty() && recently_exited_.front().time_ns + kNsPerSecond < swept_ns_)
      forget_oldest_exit();
  } else if (!is_crowded) {
    return false;
  }
  absl::flat_hash_set<const unwind::Module*> mapped;
  for (const auto& entry : processes_) {
    for (const unwind::MappedCode& code : entry.second.space.mappings()) mapped.insert(code.module);
  }
  // A program that runs again and again, as a compiler does, is worth keeping between its runs.
  for (auto& [key, known] : modules_) {
    if (std::exchange(known.recent_mappings, 0) > 1 && !is_crowded) mapped.insert(&*known.module);
  }
  absl::erase_if(files_, [&](const auto& entry) { return !mapped.contains(entry.first); });
  absl::erase_if(modules_, [&](const auto& entry) { return !mapped.contains(&*entry.second.module); });
  modules_kept_ = modules_.size();
  if (!saves_memory_) return true;
  for (auto& [key, known] : modules_) {
    known.module->forget_names();
    known.module->release_pages();
  }
  return true;
}

void ProcessTable::map(const capture::Mapping& mapping) {
  const std::string_view path = is_narrow_vdso(mapping) ? kNarrowVdso : without_deleted_mark(mapping.path);
  Process& owner = process(mapping.pid);
  const std::string_view name = base_name(path);
  if (name.starts_with("jit-") && name.ends_with(".dump")) {
    owner.jitdump_path = path;
    return;
  }
  owner.runs_jvm = owner.runs_jvm || name == "libjvm.so";
  unwind::MappedCode code{mapping.start, mapping.start + mapping.length, mapping.file_offset};
  // Runtimes map their code twice through shared memory, but a program can be run from there too.
  const bool is_shared_memory =
      path.starts_with("/memfd:") || (path.starts_with("/dev/shm/") && !stamp_at(std::string(path)));
  if (is_anonymous(path) || (is_shared_memory && mapping.build_id.empty() && mapping.stamp.size == 0)) {
    if (!jit_module_) jit_module_.emplace(arch_);
    code.module = &*jit_module_;
    code.file_offset = code.start;
  } else {
    code.module = module_for(mapping, path);
  }
  owner.space.map(code);
}

void ProcessTable::rename(const capture::Comm& comm) {
  ThreadState& renamed = thread(comm.task);
  Process& owner = process(comm.task.pid);
  if (comm.exec) {
    // A thread that execs takes over the id of the leader, which has exited for it.
    const int threads = owner.live_threads + (std::exchange(renamed.exited, false) ? 1 : 0);
    owner = {.started_ns = comm.time_ns, .in_exec = true, .live_threads = threads};
  }
  renamed.name = comm.name;
  renamed.name_version = ++name_versions_;
  if (comm.task.pid == comm.task.tid) owner.name = comm.name;
}

void ProcessTable::fork(const capture::Fork& fork) {
  const auto parent = threads_.find(fork.parent.tid);
  const std::string name = parent != threads_.end() ? parent->second.name : "";
  if (const auto old = threads_.find(fork.task.tid); old != threads_.end()) {
    if (!old->second.exited) --process(old->second.pid).live_threads;
    threads_.erase(old);
  }
  if (fork.task.pid != fork.parent.pid) {
    const Process& from = process(fork.parent.pid);
    process(fork.task.pid) = {
        .space = from.space, .name = name, .started_ns = fork.time_ns, .runs_jvm = from.runs_jvm};
  }
  ThreadState& child = thread(fork.task);
  if (!name.empty()) child.name = name;
}

void ProcessTable::exit(const capture::Exit& exit) {
  constexpr size_t kRemembered = 4096;
  ThreadState& gone = thread(exit.task);
  if (std::exchange(gone.exited, true)) return;
  --process(gone.pid).live_threads;
  recently_exited_.push_back(exit);
  if (recently_exited_.size() > kRemembered) forget_oldest_exit();
}

void ProcessTable::forget_oldest_exit() {
  const capture::Task oldest = recently_exited_.front().task;
  recently_exited_.pop_front();
  if (const auto old = threads_.find(oldest.tid); old != threads_.end() && old->second.exited)
    threads_.erase(old);
  if (process(oldest.pid).live_threads <= 0) processes_.erase(oldest.pid);
}

}  // namespace scorch
