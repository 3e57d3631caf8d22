#include "scorch/resolve/live_unwinder.h"

#include "../jit_code.h"
#include "live_process.h"
#include "mixed_walker.h"

namespace scorch {
namespace {

// Debug files that are at hand give the same stacks as a later resolve would. Those on servers take too long.
ResolveOptions without_network(ResolveOptions options) {
  options.debuginfod = false;
  return options;
}

bool files_could_mend(StackEnd end) {
  return end == StackEnd::MissingBinary || end == StackEnd::NoUnwindInfo || end == StackEnd::BadRule;
}

}  // namespace

class LiveUnwinder::State final : public capture::RecordSink {
 public:
  State(capture::RecordSink& next, const ResolveOptions& options, capture::StackRequests& requests)
      : next_(next),
        keeps_copies_(options.unwinder == UnwinderKind::Libunwind),
        processes_(without_network(options), true),
        shared_{*this, requests} {}

  void write(const capture::Record& record) override {
    if (const auto* sample = std::get_if<capture::Sample>(&record)) return write_sample(*sample);
    if (const auto* mapping = std::get_if<capture::Mapping>(&record);
        mapping != nullptr && mapping->pid != -1 && is_anonymous(mapping->path))
      live(mapping->pid).moved_code.before(*mapping, processes_, processes_.process(mapping->pid).space);
    processes_.apply(record);
    next_.write(record);
    std::visit([this](const auto& fields) { follow(fields); }, record);
    if (processes_.drop_unmapped_modules()) builds_.clear();
  }

 private:
  LiveProcess& live(int32_t pid) { return live_.try_emplace(pid, pid, shared_).first->second; }

  void forget(int32_t pid) {
    live_.erase(pid);
    copies_.erase(pid);
    shared_.requests.forget(pid);
  }

  void copy_narrow_vdso(const capture::Mapping& mapping) {
    constexpr uint64_t kMostBytes = 1 << 16;
    if (has_narrow_vdso_) return;
    std::vector<std::byte> image(std::min(mapping.length, kMostBytes));
    has_narrow_vdso_ = live(mapping.pid).read(mapping.start, image) && elf::is_32_bit(image);
    if (has_narrow_vdso_) write(capture::Vdso{image});
  }

  void follow(const capture::Mapping& mapping) {
    if (mapping.pid == -1) return;
    if (is_narrow_vdso(mapping)) return copy_narrow_vdso(mapping);
    const unwind::MappedCode* code =
        processes_.process(mapping.pid).space.find(unwind::RuntimeAddr{mapping.start});
    if (code == nullptr || code->module->is_jit() || code->module->binary() == nullptr) return;
    const auto [known, is_new] = builds_.try_emplace(code->module);
    if (is_new) known->second = runtimes::recognise(*code->module->binary(), code->module->path());
    if (!known->second) return;
    shared_.time_ns = mapping.time_ns;
    if (const auto bias = code->bias()) live(mapping.pid).add_runtime(known->second, *bias);
  }
  void follow(const capture::Comm& comm) {
    if (comm.exec) forget(comm.task.pid);
  }
  void follow(const capture::Fork& fork) {
    if (fork.task.pid == fork.parent.pid) return;
    live_.erase(fork.task.pid);
    copies_.erase(fork.task.pid);
    shared_.requests.inherit(fork.task.pid, fork.parent.pid);
    if (live_.contains(fork.parent.pid)) live(fork.task.pid).inherit(live(fork.parent.pid));
  }
  void follow(const capture::Exit& exit) {
    if (processes_.process(exit.task.pid).live_threads <= 0) forget(exit.task.pid);
  }
  void follow(const capture::End&) { shared_.functions.forget_announcements(); }
  void follow(const auto&) {}

  StackEnd walk(const capture::Sample& sample, const Process& process) {
    const auto found = live_.find(sample.task.pid);
    if (found == live_.end()) return walker_.walk(sample, process.space, {});
    LiveProcess& running = found->second;
    // Each round gives one more piece of anonymous memory back to its binary.
    for (uint64_t mended_pc = 0;;) {
      const StackEnd end = walker_.walk(sample, process.space, running.runtimes());
      const uint64_t pc = walker_.unowned_pc();
      if (pc == 0 || pc == std::exchange(mended_pc, pc)) return end;
      std::optional<capture::Mapping> moved = running.moved_code.find(pc, processes_, process.space, running);
      if (!moved) return end;
      moved->time_ns = sample.time_ns;
      write(*moved);
    }
  }

  // Taking more can slow a program by a tenth, which is not worth a compiler's few deep moments.
  void note_depth(const capture::Sample& sample, StackEnd end) {
    constexpr uint64_t kSamplesPerShortCopy = 50;
    Copies& copies = copies_[sample.task.pid];
    ++copies.all;
    if (end == StackEnd::SnapshotExhausted && ++copies.too_short * kSamplesPerShortCopy > copies.all)
      shared_.requests.fell_short(sample.task.pid, sample.stack.size());
  }

  void write_sample(const capture::Sample& sample) {
    if (sample.registers == nullptr) return next_.write(sample);
    capture::Sample stored = sample;
    stored.runtime_state = stored.outer_stack = {};
    Process& process = processes_.process(sample.task.pid);
    if (process.is_between_programs(sample, kHostArch)) {
      stored.stack = {};
      return next_.write(stored);
    }
    shared_.sampled = sample.task;
    shared_.space = &process.space;
    shared_.time_ns = sample.time_ns;
    const StackEnd end = walk(sample, process);
    note_depth(sample, end);
    if (walker_.unowned_pc() != 0) {
      if (const auto size = processes_.jit_code(sample.task.pid, process)->watch_map(sample.time_ns))
        write(*size);
    }

    chain_.resize(walker_.frames().size());
    uint64_t* next_word = chain_.data();
    bool has_script_frames = false;
    for (const runtimes::MixedFrame& frame : walker_.frames()) {
      *next_word++ = frame.word.bits();
      if (!frame.word.is_script()) continue;
      has_script_frames = true;
      shared_.functions.announce(frame.word.function(), next_);
    }
    const bool fits_capture =
        walker_.frames().back().sp - walker_.frames().front().sp < capture::kMaxStoredStackBytes;
    if (!(keeps_copies_ || files_could_mend(end)) || has_script_frames || walker_.ended_in_runtime() ||
        !fits_capture) {
      stored.registers = nullptr;
      stored.stack = {};
      stored.user_chain = chain_;
      stored.chain_end = end;
      stored.walked = true;
    }
    stored.stack = stored.stack.first(std::min(stored.stack.size(), capture::kMaxStoredStackBytes));
    next_.write(stored);
  }

  capture::RecordSink& next_;
  const bool keeps_copies_;
  ProcessTable processes_;
  MixedWalker walker_{kHostArch};
  LiveProcess::Shared shared_;
  absl::flat_hash_map<const unwind::Module*, std::shared_ptr<const runtimes::Build>> builds_;
  absl::node_hash_map<int32_t, LiveProcess> live_;  // only those that have needed one
  struct Copies {
    uint64_t all = 0;
    uint64_t too_short = 0;
  };
  absl::flat_hash_map<int32_t, Copies> copies_;  // by pid
  std::vector<uint64_t> chain_;
  bool has_narrow_vdso_ = false;
};

LiveUnwinder::LiveUnwinder(capture::RecordSink& next, const ResolveOptions& options,
                           capture::StackRequests& requests)
    : state_(std::make_unique<State>(next, options, requests)) {}
LiveUnwinder::~LiveUnwinder() = default;

void LiveUnwinder::write(const capture::Record& record) { state_->write(record); }

}  // namespace scorch
