#include "scorch/resolve/parallel_unwinder.h"

#include <atomic>

#include "chain_word.h"
#include "process_table.h"
#include "scorch/base/parallel.h"
#include "scorch/capture/owned.h"
#include "scorch/unwind/walker.h"

namespace scorch {
namespace {

// Enough work to outweigh starting the threads.
constexpr size_t kBatchRecords = 2048;
// The resolver takes a tenth of the time that walking does, so more would only wait for it.
constexpr size_t kMostWorkers = 12;

struct Entry {
  capture::Owned<capture::Record> record;
  Bytes stack;                  // a sample's
  std::vector<uint64_t> chain;  // empty unless it was walked
  StackEnd end = StackEnd::Unknown;
};
using Batch = std::vector<Entry>;

// A stack copy is cold, and unwinding would wait for one frame's cache line after another.
void prefetch(Bytes stack) {
  constexpr size_t kCacheLineBytes = 64;
  constexpr int kIntoSecondLevel = 2;
  for (size_t offset = 0; offset < stack.size(); offset += kCacheLineBytes)
    __builtin_prefetch(&stack[offset], 0, kIntoSecondLevel);
}

// Each follows the processes and decodes rules for itself, so that they share nothing that changes.
class Worker {
 public:
  Worker(const ResolveOptions& options, Arch arch) : arch_(arch), processes_(options, true), walker_(arch) {}

  // Follows every record, and walks the samples that it is the first to reach.
  void go_through(Batch& batch, std::atomic<size_t>& reached) {
    for (size_t index = 0; index < batch.size(); ++index) {
      const capture::Record& record = batch[index].record.get();
      const auto* sample = std::get_if<capture::Sample>(&record);
      size_t unclaimed = index;
      const bool is_ours = reached == index && reached.compare_exchange_strong(unclaimed, index + 1);
      if (sample == nullptr) {
        processes_.apply(record);
      } else if (sample->registers != nullptr) {
        follow(*sample, batch[index], is_ours);
      }
    }
  }

 private:
  void follow(capture::Sample sample, Entry& entry, bool is_ours) {
    sample.stack = entry.stack;
    Process& process = processes_.process(sample.task.pid);
    if (process.is_between_programs(sample, arch_) || !is_ours) return;
    prefetch(sample.stack);
    Registers registers = *sample.registers;
    frames_.clear();
    entry.end =
        walker_.walk(process.space, registers, {registers.value[sp_register(arch_)], sample.stack}, frames_);
    if (entry.end != StackEnd::Root && entry.end != StackEnd::SnapshotExhausted) return;
    entry.chain.reserve(frames_.size());
    for (const unwind::WalkedFrame& frame : frames_)
      entry.chain.push_back(word_for(*frame.site, frame.pc).bits());
  }

  const Arch arch_;
  ProcessTable processes_;
  unwind::Walker walker_;
  unwind::WalkedStack frames_;
};

}  // namespace

class ParallelUnwinder::State {
 public:
  State(capture::RecordSink& next, ResolveOptions options, Bytes lasting)
      : next_(next), options_(std::move(options)), lasting_(lasting) {}

  void write(const capture::Record& record) {
    if (const auto* session = std::get_if<capture::Session>(&record)) begin(session->arch);
    if (workers_.empty()) return next_.write(record);
    hold(record);
    if (filling_.size() == kBatchRecords) turn();
  }

  void finish() {
    turn();
    pass_on_walked();
  }

 private:
  void begin(Arch arch) {
    // Files from a server must be asked for only once.
    if (arch == Arch::Other || options_.unwinder != UnwinderKind::Rules || options_.debuginfod) return;
    while (workers_.size() < std::min(worker_count(), kMostWorkers))
      workers_.push_back(std::make_unique<Worker>(options_, arch));
  }

  void hold(capture::Record record) {
    auto* sample = std::get_if<capture::Sample>(&record);
    const bool is_in_place = sample != nullptr && !std::less{}(sample->stack.data(), lasting_.data()) &&
                             std::less{}(sample->stack.data(), lasting_.data() + lasting_.size());
    const Bytes in_place = is_in_place ? std::exchange(sample->stack, {}) : Bytes{};
    Entry& entry = filling_.emplace_back(Entry{capture::Owned(std::move(record)), in_place});
    if (sample != nullptr && !is_in_place) entry.stack = std::get<capture::Sample>(entry.record.get()).stack;
  }

  // One batch goes to the resolver while the next is walked.
  void turn() {
    std::atomic<size_t> reached = 0;
    parallel_for(workers_.size(), [&](size_t index) {
      if (index == 0) pass_on_walked();
      workers_[index]->go_through(filling_, reached);
    });
    std::swap(walked_, filling_);
  }

  void pass_on_walked() {
    for (const Entry& entry : walked_) {
      const auto* held = std::get_if<capture::Sample>(&entry.record.get());
      if (held == nullptr) {
        next_.write(entry.record.get());
        continue;
      }
      capture::Sample sample = *held;
      if (entry.chain.empty()) {
        sample.stack = entry.stack;
      } else {
        sample.registers = nullptr;
        sample.stack = {};
        sample.user_chain = entry.chain;
        sample.chain_end = entry.end;
        sample.walked = true;
      }
      next_.write(sample);
    }
    walked_.clear();
  }

  capture::RecordSink& next_;
  const ResolveOptions options_;
  const Bytes lasting_;
  std::vector<std::unique_ptr<Worker>> workers_;
  Batch filling_, walked_;
};

ParallelUnwinder::ParallelUnwinder(capture::RecordSink& next, const ResolveOptions& options, Bytes lasting)
    : state_(std::make_unique<State>(next, options, lasting)) {}
ParallelUnwinder::~ParallelUnwinder() = default;

void ParallelUnwinder::write(const capture::Record& record) { state_->write(record); }
void ParallelUnwinder::finish() { state_->finish(); }

}  // namespace scorch
