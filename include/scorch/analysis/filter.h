#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scorch/profile/profile.h"

namespace scorch {

// A sample is kept when it passes every test that is set. A list passes if any of its members does.
struct Filter {
  std::optional<std::string> event;  // without it, the first event that has samples
  bool prefer_waits = false;         // unless `event` is set: the first event that has waits
  bool keep_other_events = false;    // unless `event` is set
  bool keep_heap_events = false;     // all of them, beside a chosen one
  bool may_leave_nothing = false;    // which is then a warning: for one of several inputs

  std::vector<int32_t> pids;
  std::vector<int32_t> tids;
  std::vector<std::string> comms;   // a thread's name or its process's
  uint64_t from_ns = 0;             // waits are cut to this range
  uint64_t until_ns = UINT64_MAX;   // not included
  std::vector<std::string> focus;   // regexes, one of which a function on the stack must match
  std::vector<std::string> ignore;  // regexes that no function on the stack may match

  // These reshape what is kept, and keep its weight.
  bool hide_inlined = false;
  bool collapse_recursion = false;
  bool merge_threads = false;   // a process's threads become one, under its name
  bool runtime_frames = false;  // are shown

  // For a profile that will be stored again: names, events and runtime frames are left as they are.
  bool as_stored = false;
};

struct EventSum {
  uint64_t samples = 0;
  uint64_t weight = 0;
  bool operator==(const EventSum&) const = default;
};

// Fails if an event's weights add up to more than 64 bits, so that no later sum can overflow.
Table<EventId, EventSum> sum_events(const Profile& profile);

// Or else the first that has weight, or else the first.
EventId first_event_with_samples(const Table<EventId, EventSum>& sums);

constexpr bool is_heap_event(const Event& event) { return event.kind >= EventKind::AllocatedBytes; }

inline bool is_wait(const Profile& profile, const Sample& sample) {
  return sample.stack != StackId::Empty &&
         profile.frames[profile.stacks[sample.stack].frame].kind == FrameKind::Waiting;
}

struct Selection {
  // Has only the samples that were kept. Its other tables may hold rows that no sample uses.
  Profile profile;
  EventId event{};                      // always a row of profile.events
  Table<EventId, EventSum> unfiltered;  // every event in the input
  EventSum kept;                        // of `event`
  std::vector<std::string> warnings;
};

// Throws Error, naming the test and what there is to choose from, when a test leaves nothing of a profile
// that had samples; and UsageError for a bad regex.
Selection apply_filter(Profile profile, const Filter& filter);

}  // namespace scorch
