#include "scorch/recorder/live_state.h"

#include <algorithm>
#include <map>
#include <optional>
#include <unordered_map>

#include "scorch/capture/owned.h"

namespace scorch::recorder {

struct KeptMapping {
  capture::Owned<capture::Mapping> mapping;
  uint64_t order;
};

struct LiveThread {
  std::optional<capture::Owned<capture::Sample>> blocked_at;
  std::optional<capture::Switch> left_cpu;
  std::string name;
};

struct LiveProcess {
  std::string name;  // outlasts the main thread
  std::unordered_map<int32_t, LiveThread> threads;
  std::multimap<uint64_t, std::shared_ptr<const KeptMapping>> mappings;  // by start
};

class LiveState::State {
 public:
  void keep(const capture::Session& record) { session = record; }
  void keep(const capture::Vdso& record) { vdso = as_text(record.image); }

  // Later notes are about one slice.
  void keep(const capture::Note& record) {
    if (processes.empty() && mappings_seen_ == 0) notes.emplace_back(record.text);
  }

  void keep(const capture::Mapping& record) {
    auto& mappings = processes[record.pid].mappings;
    const uint64_t end = record.start + record.length;
    for (auto at = mappings.lower_bound(record.start); at != mappings.end() && at->first < end;)
      at = at->first + at->second->mapping.get().length <= end ? mappings.erase(at) : std::next(at);
    mappings.emplace(record.start, std::make_shared<const KeptMapping>(
                                       KeptMapping{capture::Owned(record), ++mappings_seen_}));
  }

  void keep(const capture::Comm& record) {
    LiveProcess& process = processes[record.task.pid];
    if (record.exec) process = {};
    process.threads[record.task.tid].name = record.name;
    if (record.task.tid == record.task.pid) process.name = record.name;
  }

  void keep(const capture::Fork& record) {
    const LiveThread* parent = find(record.parent);
    const std::string name = parent != nullptr ? parent->name : "";
    if (record.task.pid != record.parent.pid) {
      LiveProcess child{name};
      if (parent != nullptr) child.mappings = processes[record.parent.pid].mappings;
      processes[record.task.pid] = std::move(child);
    }
    processes[record.task.pid].threads[record.task.tid] = {.name = name};
  }

  void keep(const capture::Exit& record) {
    const auto process = processes.find(record.task.pid);
    if (process == processes.end()) return;
    process->second.threads.erase(record.task.tid);
    if (process->second.threads.empty()) processes.erase(process);
  }

  void keep(const capture::Sample& record) {
    LiveThread* thread = record.blocking ? find(record.task) : nullptr;
    if (thread != nullptr) thread->blocked_at.emplace(record);
  }

  void keep(const capture::Switch& record) {
    LiveThread* thread = find(record.task);
    if (thread == nullptr) return;
    thread->left_cpu = record.out ? std::optional(record) : std::nullopt;
    if (!record.out) thread->blocked_at.reset();
  }

  // A wait that goes on into the next slice needs the names of its kernel frames there.
  void keep(const capture::KernelSymbol& record) {
    if (session.off_cpu) kernel_symbols.insert_or_assign(record.start, capture::Owned(record));
  }

  template <class Other>
  void keep(const Other&) {}

  capture::Session session;
  std::string vdso;
  std::vector<std::string> notes;
  std::unordered_map<int32_t, LiveProcess> processes;
  std::map<uint64_t, capture::Owned<capture::KernelSymbol>> kernel_symbols;

 private:
  LiveThread* find(capture::Task task) {
    const auto process = processes.find(task.pid);
    if (process == processes.end()) return nullptr;
    const auto thread = process->second.threads.find(task.tid);
    return thread == process->second.threads.end() ? nullptr : &thread->second;
  }

  uint64_t mappings_seen_ = 0;
};

LiveState::LiveState() : state_(std::make_unique<State>()) {}
LiveState::~LiveState() = default;

void LiveState::write(const capture::Record& record) {
  std::visit([this](const auto& fields) { state_->keep(fields); }, record);
}

std::vector<capture::Mapping> LiveState::mappings() const {
  std::vector<capture::Mapping> all;
  for (const auto& [pid, process] : state_->processes) {
    std::vector<const KeptMapping*> kept;
    for (const auto& [start, mapping] : process.mappings) kept.push_back(mapping.get());
    // Where two overlap, the later wins.
    std::sort(kept.begin(), kept.end(), [](const auto* a, const auto* b) { return a->order < b->order; });
    for (const KeptMapping* each : kept) all.emplace_back(each->mapping.get()).pid = pid;
  }
  return all;
}

void LiveState::replay(uint64_t time_ns, capture::RecordSink& sink) const {
  capture::Session session = state_->session;
  session.start_unix_ns += time_ns - std::exchange(session.start_ns, time_ns);
  sink.write(session);
  sink.write(capture::Vdso{as_bytes(state_->vdso)});
  for (const std::string& note : state_->notes) sink.write(capture::Note{note});
  for (const auto& [start, symbol] : state_->kernel_symbols) sink.write(symbol.get());
  for (const capture::Mapping& mapping : mappings()) sink.write(mapping);
  for (const auto& [pid, process] : state_->processes) {
    sink.write(capture::Comm{time_ns, {pid, pid}, process.name});
    for (const auto& [tid, thread] : process.threads) {
      sink.write(capture::Comm{time_ns, {pid, tid}, thread.name});
      if (const auto& kept = thread.blocked_at) {
        capture::Sample sample = kept->get();
        sample.time_ns = time_ns;
        sink.write(sample);
      }
      if (thread.left_cpu) sink.write(capture::Switch{time_ns, {pid, tid}, true, thread.left_cpu->preempted});
    }
  }
}

}  // namespace scorch::recorder
