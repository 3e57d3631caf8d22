#include "scorch/resolve/live_state.h"

#include <map>
#include <optional>

#include "process_history.h"
#include "process_table.h"
#include "scorch/capture/owned.h"

namespace scorch {

class LiveState::State {
 public:
  void write(const capture::Record& record) {
    processes_.apply(record);
    history_.apply(record);
    std::visit([this](const auto& fields) { keep(fields); }, record);
  }

  void replay(uint64_t time_ns, capture::RecordSink& sink, Reader reader) {
    capture::Session session = session_;
    session.start_unix_ns += time_ns - std::exchange(session.start_ns, time_ns);
    sink.write(session);
    for (const std::string& note : notes_) sink.write(capture::Note{note});
    if (reader == Reader::New) {
      for (const std::string& image : vdsos_) sink.write(capture::Vdso{as_bytes(image)});
      for (const auto& [start, symbol] : kernel_symbols_) sink.write(symbol.get());
      processes_.describe(time_ns, sink);
      history_.describe(time_ns, sink);
    }
    if (has_cpu_totals_) sink.write(capture::CpuTotal{time_ns});
    for (const auto& [tid, wait] : waits_) {
      if (wait.blocked_at) {
        capture::Sample sample = wait.blocked_at->get();
        sample.time_ns = time_ns;
        sink.write(sample);
      }
      if (std::optional<capture::Switch> left = wait.left_cpu) {
        left->time_ns = time_ns;
        sink.write(*left);
        sink.write(capture::Blocked{time_ns, left->task, wait.kind});
      }
    }
    processes_.drop_unmapped_modules();
    history_.forget_ended();
  }

 private:
  // A wait that is going on, and so may belong to the next slice too.
  struct Wait {
    std::optional<capture::Owned<capture::Sample>> blocked_at;
    std::optional<capture::Switch> left_cpu;
    WaitKind kind = WaitKind::Other;
  };

  void keep(const capture::Session& record) { session_ = record; }
  void keep(const capture::Vdso& record) { vdsos_.emplace_back(as_text(record.image)); }
  void keep(const capture::Mapping&) { has_begun_ = true; }
  void keep(const capture::Comm&) { has_begun_ = true; }
  void keep(const capture::CpuTotal&) { has_cpu_totals_ = true; }
  void keep(const capture::End&) { has_begun_ = true; }
  void keep(const capture::Exit& record) { waits_.erase(record.task.tid); }
  void keep(const capture::Wait& record) { waits_.erase(record.task.tid); }
  void keep(const capture::Wakeup& record) { waits_.erase(record.waker.tid); }

  void keep(const capture::Blocked& record) {
    if (const auto wait = waits_.find(record.task.tid); wait != waits_.end()) wait->second.kind = record.kind;
  }

  // Later notes are about one slice.
  void keep(const capture::Note& record) {
    if (!has_begun_) notes_.emplace_back(record.text);
  }

  void keep(const capture::Sample& record) {
    if (record.blocking && processes_.is_alive(record.task))
      waits_[record.task.tid].blocked_at.emplace(record);
  }

  void keep(const capture::Switch& record) {
    if (!record.out) {
      waits_.erase(record.task.tid);
    } else if (processes_.is_alive(record.task)) {
      waits_[record.task.tid].left_cpu = record;
    }
  }

  // A wait that goes on into the next slice needs the names of its kernel frames there.
  void keep(const capture::KernelSymbol& record) {
    if (session_.off_cpu) kernel_symbols_.insert_or_assign(record.start, capture::Owned(record));
  }

  void keep(const auto&) {}

  ProcessTable processes_{{}, false};
  ProcessHistory history_;
  capture::Session session_;
  std::vector<std::string> vdsos_;
  std::vector<std::string> notes_;
  bool has_begun_ = false;
  absl::node_hash_map<int32_t, Wait> waits_;  // by tid
  bool has_cpu_totals_ = false;
  std::map<uint64_t, capture::Owned<capture::KernelSymbol>> kernel_symbols_;
};

LiveState::LiveState() : state_(std::make_unique<State>()) {}
LiveState::~LiveState() = default;

void LiveState::write(const capture::Record& record) { state_->write(record); }
void LiveState::replay(uint64_t time_ns, capture::RecordSink& sink, Reader reader) {
  state_->replay(time_ns, sink, reader);
}

}  // namespace scorch
