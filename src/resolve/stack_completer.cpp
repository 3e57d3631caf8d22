#include "scorch/resolve/stack_completer.h"

#include <sched.h>

#include <algorithm>

#include "live_stack.h"
#include "process_table.h"
#include "scorch/base/clock.h"
#include "stack_sieve.h"

namespace scorch {
namespace {

using unwind::WalkedFrame;
using unwind::WalkedStack;

constexpr uint64_t kMicrosecond = 1000;
constexpr uint64_t kMillisecond = 1000 * kMicrosecond;

// What earlier samples have shown of a thread's stack.
struct StackHistory {
  struct Seen {
    uint64_t slot = 0;
    uint64_t pc = 0;
    uint64_t since_ns = 0;  // every reading from then on had this frame and all outside it
  };
  uint64_t root_slot = 0;  // where the outermost return address lies
  uint64_t root_word = 0;
  uint64_t top = 0;         // no walk needs memory above this
  std::vector<Seen> outer;  // the last reading, root first
  uint64_t read_ns = 0;
  bool lasted = true;  // until its second look
};

// How well the frames read beyond one place have lasted until a second look.
class Steadiness {
 public:
  void note(bool was_there_before, bool lasted) {
    restlessness_ += ((lasted ? 0.F : 1.F) - restlessness_) / 32;
    if (!was_there_before) lasting_changes_ = lasted ? std::min(lasting_changes_ + 1, kChangesForProof) : 0;
  }
  // Callers that take slow turns can fall in step with the samples, and so change just after many of them.
  // Unlike callers that change fast, they have then always stayed for a while.
  bool changes_slowly() const { return lasting_changes_ == kChangesForProof; }
  bool is_restless() const { return restlessness_ > 0.08F; }

 private:
  static constexpr int kChangesForProof = 8;
  float restlessness_ = 0;   // the recent share of readings that did not last
  int lasting_changes_ = 0;  // in a row
};

}  // namespace

// Frames read after a sample are the sample's only if the thread has not returned through them meanwhile.
// That is believed when they were the same in a reading shortly before the sample, or when very little time
// has passed; and in either case only where frames have proved not to change within such a time.
class StackCompleter::State {
 public:
  State(capture::RecordSink& next, const capture::PinnedFiles* pinned)
      : next_(next), processes_({.pinned = pinned}, false) {}

  void write(const capture::Record& record) {
    const auto* sample = std::get_if<capture::Sample>(&record);
    if (sample != nullptr && sample->registers != nullptr) return next_.write(completed(*sample));
    processes_.apply(record);
    if (processes_.drop_unmapped_modules()) {
      steadiness_.clear();
      possible_calls_.clear();
    }
    if (const auto* exit = std::get_if<capture::Exit>(&record)) histories_.erase(exit->task.tid);
    if (const auto* comm = std::get_if<capture::Comm>(&record); comm != nullptr && comm->exec)
      histories_.erase(comm->task.tid);
    next_.write(record);
  }

  bool wants_prompt_samples() const { return now_ns() < prompt_until_ns_; }

 private:
  capture::Sample completed(capture::Sample sample) {
    const unwind::StackView copy{sample.registers->value[sp_register(kHostArch)], sample.stack};
    StackHistory& history = histories_[sample.task.tid];
    const auto holds_root = [&] {
      return copy.has_word(history.root_slot) && copy.word(history.root_slot) == history.root_word;
    };
    const unwind::AddressSpace& space = processes_.process(sample.task.pid).space;
    // A shallow stack is walked once, to learn where it ends.
    if (!holds_root()) {
      Registers registers = *sample.registers;
      frames_.clear();
      const StackEnd end = walker_.walk(space, registers, copy, frames_);
      if (end == StackEnd::SnapshotExhausted && complete(sample, copy, space, registers, history)) {
        sample.user_chain = chain_;
        sample.stack = sieve_.sift(copy, space, top_of(frames_, registers), UINT64_MAX);
      }
      if (end != StackEnd::Root || !copy.has_word(frames_.back().return_slot)) return sample;
      history.root_slot = frames_.back().return_slot;
      history.root_word = copy.word(history.root_slot);
      history.top = top_of(frames_, registers);
    }
    const Bytes live = copy.bytes.first(std::min<uint64_t>(history.top - copy.base, copy.bytes.size()));
    sample.stack = sieve_.sift({copy.base, live}, space, history.top, history.root_slot);
    return sample;
  }

  static uint64_t top_of(const WalkedStack& frames, const Registers& at_root) {
    // On aarch64, saved registers lie above the return address.
    constexpr uint64_t kSavedRegisterBytes = 128;
    uint64_t top = at_root.value[sp_register(kHostArch)];
    // A signal stack may lie above the thread's own.
    for (const WalkedFrame& frame : frames) top = std::max(top, frame.return_slot + kSavedRegisterBytes);
    return top;
  }

  // Waking for each sample slows the program, so it soon stops, though later each time that proves too soon.
  // Returns the time.
  uint64_t stay_prompt() {
    constexpr uint64_t kLongestVigilNs = 4 * kNsPerSecond;
    const uint64_t time_ns = now_ns();
    if (time_ns >= prompt_until_ns_) vigil_ns_ = std::min(2 * vigil_ns_, kLongestVigilNs);
    prompt_until_ns_ = time_ns + vigil_ns_;
    return time_ns;
  }

  bool complete(const capture::Sample& sample, unwind::StackView copy, const unwind::AddressSpace& space,
                Registers& registers, StackHistory& history) {
    constexpr uint64_t kTooLateNs = 20 * kMillisecond;
    if (stay_prompt() - sample.time_ns > kTooLateNs) return false;
    const size_t copied = frames_.size();
    Steadiness& steadiness = steadiness_[frames_.back().site];
    const auto reading = live_.read(sample.task.tid, space, walker_, copy, registers, frames_,
                                    history.outer.empty() ? 0 : history.outer.front().slot);
    if (!reading) return false;
    const std::span<const WalkedFrame> outer = std::span{frames_}.subspan(copied);
    const uint64_t delay_ns = reading->time_ns - sample.time_ns;
    const bool was_there_before = remember(history, outer, sample.time_ns, reading->time_ns);
    const uint64_t gap_ns = reading->time_ns - std::exchange(history.read_ns, reading->time_ns);

    // A second look, as long after the first as that was after the sample, shows how often this goes wrong.
    // The thread cannot move while we hold its CPU.
    if (::sched_getcpu() != sample.cpu) {
      while (now_ns() - reading->time_ns < std::min(delay_ns, 100 * kMicrosecond)) {
      }
    }
    const bool is_unchanged = live_.still_holds(sample.task.tid, outer);
    const bool last_one_lasted = std::exchange(history.lasted, is_unchanged);
    steadiness.note(was_there_before, is_unchanged);
    if (steadiness.changes_slowly()) {
      // In step with the samples, a change that was not seen before this one may well have come just after
      // it.
      if (!was_there_before && steadiness.is_restless() && last_one_lasted) return false;
    } else if (!is_unchanged || steadiness.is_restless()) {
      return false;
    }

    const bool is_prompt = delay_ns <= std::clamp(gap_ns / 16, 40 * kMicrosecond, 400 * kMicrosecond);
    if (!(was_there_before && reading->agreement >= Agreement::Unknown) &&
        !(is_prompt && reading->agreement == Agreement::Exact))
      return false;
    // Near the leaf, the function may have returned at once and left its place to another call that lasts.
    if (copied <= kSettledDepth && !may_call(*outer.front().site, *frames_[copied - 1].site)) return false;
    chain_.clear();
    for (const WalkedFrame& frame : outer) chain_.push_back(frame.pc);
    return true;
  }

  bool may_call(const unwind::Site& caller, const unwind::Site& callee) {
    const auto [verdict, is_new] = possible_calls_.try_emplace(std::pair(&caller, &callee));
    if (is_new) verdict->second = caller.module->may_call(caller, callee);
    return verdict->second;
  }

  // Returns whether the same frames were there just before the sample.
  static bool remember(StackHistory& history, std::span<const WalkedFrame> outer, uint64_t sample_ns,
                       uint64_t read_ns) {
    auto& seen = history.outer;
    const auto frame_at = [&](size_t from_root) -> const WalkedFrame& {
      return outer[outer.size() - 1 - from_root];
    };
    size_t same = 0;
    const size_t overlap = std::min(seen.size(), outer.size());
    while (same < overlap && seen[same].slot == frame_at(same).return_slot &&
           seen[same].pc == frame_at(same).pc)
      ++same;
    // Frames inside the last reading's innermost are new to us, but if all of that reading stands they
    // continue it.
    const bool stands = same == overlap && same > 0;
    const uint64_t since_ns = stands ? seen[same - 1].since_ns : read_ns;
    seen.resize(same);
    for (size_t i = same; i < outer.size(); ++i)
      seen.push_back({frame_at(i).return_slot, frame_at(i).pc, read_ns});
    if (!stands || since_ns > sample_ns) return false;
    // They could have gone and come back between two readings far apart, unless they have long stood still.
    return read_ns - history.read_ns <= std::max(15 * kMillisecond, (history.read_ns - since_ns) / 2);
  }

  capture::RecordSink& next_;
  ProcessTable processes_;
  unwind::Walker walker_{kHostArch};
  LiveStack live_;
  StackSieve sieve_;
  absl::flat_hash_map<int32_t, StackHistory> histories_;
  absl::flat_hash_map<const unwind::Site*, Steadiness> steadiness_;  // by the place where copies end
  absl::flat_hash_map<std::pair<const unwind::Site*, const unwind::Site*>, bool> possible_calls_;
  WalkedStack frames_;
  std::vector<uint64_t> chain_;
  uint64_t prompt_until_ns_ = 0;
  uint64_t vigil_ns_ = 125 * kMillisecond;
};

StackCompleter::StackCompleter(capture::RecordSink& next, const capture::PinnedFiles* pinned)
    : state_(std::make_unique<State>(next, pinned)) {}
StackCompleter::~StackCompleter() = default;

void StackCompleter::write(const capture::Record& record) { state_->write(record); }
bool StackCompleter::wants_prompt_samples() const { return state_->wants_prompt_samples(); }

}  // namespace scorch
