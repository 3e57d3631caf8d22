#include "scorch/analysis/merge.h"

#include <algorithm>
#include <optional>

#include "scorch/analysis/filter.h"
#include "scorch/analysis/waits.h"
#include "scorch/base/error.h"

namespace scorch {
namespace {

// Less than it takes to start a recording.
constexpr uint64_t kSliceGapNs = 1'000'000;

uint64_t exact_sum(uint64_t a, uint64_t b) {
  if (__builtin_add_overflow(a, b, &a)) fail("the merged profile's figures would not fit in 64 bits");
  return a;
}

uint64_t with_more_decimals(uint64_t weight, unsigned more) {
  for (; more > 0; --more) {
    if (__builtin_mul_overflow(weight, 10, &weight))
      fail("the merged profile's weights would not fit in 64 bits");
  }
  return weight;
}

// Copies rows from one profile into another when they are first asked for.
class RowCopier {
 public:
  RowCopier(const Profile& from, ProfileBuilder& to, uint64_t start_ns)
      : from_(from),
        to_(to),
        start_ns_(start_ns),
        strings_(from.strings.size()),
        frames_(from.frames.size()),
        threads_(from.threads.size()),
        stacks_(from.stacks.size()) {}

  ThreadId copy(ThreadId id) {
    if (!threads_[id]) {
      Thread thread = from_.threads[id];
      for (StringId* text : {&thread.name, &thread.process_name, &thread.command, &thread.cgroup})
        *text = copy(*text);
      for (uint64_t* time_ns : {&thread.started_ns, &thread.ended_ns})
        *time_ns += *time_ns != 0 ? start_ns_ : 0;
      threads_[id] = to_.intern(thread);
    }
    return *threads_[id];
  }

  StackId copy(StackId id) {
    for (; id != StackId::Empty && stacks_[id] == StackId::Empty; id = from_.stacks[id].caller) {
      uncopied_.push_back(id);
    }
    StackId copied = stacks_[id];
    for (; !uncopied_.empty(); uncopied_.pop_back()) {
      copied = stacks_[uncopied_.back()] = to_.intern(copied, copy(from_.stacks[uncopied_.back()].frame));
    }
    return copied;
  }

 private:
  StringId copy(StringId id) {
    if (strings_[id] == StringId::Empty) strings_[id] = to_.intern(from_.strings[id]);
    return strings_[id];
  }

  FrameId copy(FrameId id) {
    if (!frames_[id]) {
      Frame frame = from_.frames[id];
      const Module& module = from_.modules[frame.module];
      frame.function = copy(frame.function);
      frame.file = copy(frame.file);
      frame.defined_in = copy(frame.defined_in);
      frame.module = to_.intern(Module{copy(module.path), copy(module.build_id), copy(module.problem)});
      frames_[id] = to_.intern(frame);
    }
    return *frames_[id];
  }

  const Profile& from_;
  ProfileBuilder& to_;
  uint64_t start_ns_;
  Table<StringId, StringId> strings_;
  Table<FrameId, std::optional<FrameId>> frames_;
  Table<ThreadId, std::optional<ThreadId>> threads_;
  Table<StackId, StackId> stacks_;
  std::vector<StackId> uncopied_;
};

// A total that some run lacks would pass for the sum of all, so it is dropped.
std::vector<Total> common_totals(const std::vector<Total>& ours, const std::vector<Total>& theirs) {
  std::vector<Total> sums;
  for (const Total& total : ours) {
    const auto other = std::find_if(theirs.begin(), theirs.end(), [&](const Total& candidate) {
      return candidate.name == total.name && candidate.unit == total.unit;
    });
    if (other == theirs.end()) continue;
    const bool is_peak = total.combine == Combine::Max;
    sums.push_back({total.name,
                    is_peak ? std::max(total.value, other->value) : exact_sum(total.value, other->value),
                    total.unit, total.combine});
  }
  return sums;
}

template <class Value>
void keep_if_same(Value& ours, const Value& theirs) {
  if (ours != theirs) ours = Value{};
}

}  // namespace

EventId ProfileMerger::add_event(const Event& event) {
  Profile& merged = merged_.profile();
  const auto same = std::find_if(merged.events.begin(), merged.events.end(), [&](const Event& other) {
    return other.name == event.name && other.unit == event.unit;
  });
  if (same == merged.events.end()) {
    if (merged.events.size() == Profile::kMaxEvents)
      fail("a profile holds at most {} events", Profile::kMaxEvents);
    return merged.events.add(event);
  }
  const auto id = static_cast<EventId>(same - merged.events.begin());
  if (event.kind == EventKind::WallTime) same->kind = event.kind;
  keep_if_same(same->frequency_hz, event.frequency_hz);
  keep_if_same(same->period, event.period);
  if (event.decimals > same->decimals) {
    for (Sample& sample : merged.samples) {
      if (sample.event == id)
        sample.weight = with_more_decimals(sample.weight, event.decimals - same->decimals);
    }
    same->decimals = event.decimals;
  }
  return id;
}

void ProfileMerger::add_run(const Profile& profile) {
  Profile& merged = merged_.profile();
  RunInfo& info = merged.info;
  const RunInfo& added = profile.info;
  // Each run's samples come before the next run's start, even where they carry no times.
  const uint64_t length_ns =
      std::max(added.duration_ns, profile.samples.empty() ? 1 : exact_sum(profile.samples.back().time_ns, 1));
  // The slices of one recording follow each other on its clock.
  const bool goes_on =
      added.start_clock_ns != 0 && added.host == info.host &&
      std::max(added.start_clock_ns, end_clock_ns_) - std::min(added.start_clock_ns, end_clock_ns_) <
          kSliceGapNs;
  end_clock_ns_ = added.start_clock_ns + added.duration_ns;
  if (is_first_) {
    info = added;
    info.duration_ns = length_ns;
    merged.totals = profile.totals;
    return;
  }
  merged.totals = common_totals(merged.totals, profile.totals);
  keep_if_same(info.command, added.command);
  keep_if_same(info.host, added.host);
  keep_if_same(info.kernel, added.kernel);
  keep_if_same(info.arch, added.arch);
  info.timed = info.timed && added.timed;
  info.start_unix_ns = std::min(info.start_unix_ns, added.start_unix_ns);
  std::erase_if(info.labels, [&](const Label& label) {
    return std::count(added.labels.begin(), added.labels.end(), label) == 0;
  });
  if (!goes_on) info.later_runs_ns.push_back(info.duration_ns);
  for (const uint64_t start_ns : added.later_runs_ns)
    info.later_runs_ns.push_back(info.duration_ns + std::min(start_ns, length_ns));
  info.duration_ns = exact_sum(info.duration_ns, length_ns);
  info.lost_records = exact_sum(info.lost_records, added.lost_records);
  info.throttled_ns = exact_sum(info.throttled_ns, added.throttled_ns);
  for (const std::string& note : added.notes) {
    if (std::count(info.notes.begin(), info.notes.end(), note) == 0) info.notes.push_back(note);
  }
}

void ProfileMerger::add(const Profile& profile) {
  Profile& merged = merged_.profile();
  const uint64_t start_ns = merged.info.duration_ns;
  add_run(profile);
  is_first_ = false;

  Table<EventId, EventId> events;
  for (const Event& event : profile.events) events.push_back(add_event(event));
  RowCopier rows(profile, merged_, start_ns);
  for (Sample sample : profile.samples) {
    const EventId event = events[sample.event];
    sample.weight = with_more_decimals(sample.weight,
                                       merged.events[event].decimals - profile.events[sample.event].decimals);
    sample.event = event;
    sample.time_ns += start_ns;
    sample.thread = rows.copy(sample.thread);
    sample.stack = rows.copy(sample.stack);
    merged.samples.push_back(sample);
  }
  for (const Wakeup& wakeup : wakeups_ending(profile, profile.samples)) {
    merged.wakeups.push_back({wakeup.time_ns + start_ns, rows.copy(wakeup.woken), rows.copy(wakeup.waker),
                              rows.copy(wakeup.stack)});
  }
}

Profile ProfileMerger::finish() && {
  Profile merged = std::move(merged_).finish();
  sum_events(merged);  // fails on overflow
  return merged;
}

}  // namespace scorch
