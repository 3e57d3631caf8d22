#include "scorch/analysis/filter.h"

#include <re2/re2.h>

#include <algorithm>
#include <map>

#include "event_choice.h"
#include "reshape.h"
#include "scorch/analysis/names.h"
#include "scorch/analysis/presentation.h"
#include "scorch/analysis/waits.h"
#include "scorch/base/error.h"
#include "scorch/base/text.h"
#include "short_list.h"
#include "stack_weights.h"
#include "time_range.h"

namespace scorch {
namespace {

// Applies one test after another, so that the one which leaves nothing can be named.
class Sieve {
 public:
  Sieve(Selection& selection, bool may_leave_nothing)
      : profile_(selection.profile), warnings_(selection.warnings), may_leave_nothing_(may_leave_nothing) {}

  // `hint` is called with the samples still as they were.
  template <class Test, class Hint>
  void keep(const std::string& option, Test passes, Hint hint) {
    auto& samples = profile_.samples;
    if (samples.empty()) return;
    if (std::none_of(samples.begin(), samples.end(), passes)) {
      left_nothing(formatted("{} matches no samples{}\n{}", option,
                             narrowed_by_.empty() ? "" : " left by" + narrowed_by_, hint()));
    }
    if (std::erase_if(samples, [&](const Sample& sample) { return !passes(sample); }) > 0) {
      narrowed_by_ += " " + option;
    }
  }

  void forget_narrowing() { narrowed_by_.clear(); }

  void keep_ids(const char* option, const std::vector<int32_t>& ids, int32_t (*id_of)(const Thread&)) {
    if (ids.empty()) return;
    keep_threads(
        formatted("{} {}", option, short_list(ids)),
        [&](const Thread& thread) { return std::count(ids.begin(), ids.end(), id_of(thread)) > 0; },
        [&](const Thread& thread) { return id_of(thread) < 0 ? "" : std::to_string(id_of(thread)); });
  }

  void keep_comms(const std::vector<std::string>& comms) {
    if (comms.empty()) return;
    const auto listed = [&](StringId name) {
      return std::count(comms.begin(), comms.end(), profile_.strings[name]) > 0;
    };
    keep_threads(
        "--comm " + short_list(comms),
        [&](const Thread& thread) { return listed(thread.name) || listed(thread.process_name); },
        [&](const Thread& thread) { return std::string(profile_.strings[thread.name]); });
  }

  void keep_times(TimeRange range) {
    if (range.from_ns == 0 && range.until_ns == UINT64_MAX) return;
    if (!profile_.info.timed) fail("--time needs sample times, and this profile has none");
    keep(
        "--time", [&](const Sample& sample) { return overlaps(profile_, sample, range); },
        [&] {
          uint64_t last_ns = 0;
          for (const Sample& sample : profile_.samples)
            last_ns = std::max(last_ns, last_moment_ns(profile_, sample));
          return formatted("there are samples from {:.3f} to {:.3f} seconds",
                           static_cast<double>(profile_.samples.front().time_ns) / 1e9,
                           static_cast<double>(last_ns) / 1e9);
        });
    clip_to(profile_, range);
  }

  void keep_focused(const std::vector<std::string>& patterns) {
    if (patterns.empty()) return;
    const auto matched = stacks_matching("--focus", patterns);
    keep(
        "--focus " + short_list(patterns), [&](const Sample& sample) { return matched[sample.stack] != 0; },
        [&] {
          const auto similar = similar_functions(profile_, patterns[0]);
          return similar.empty() ? "it is a regular expression, looked for in the names of functions"
                                 : "similar names: " + short_list(similar);
        });
  }

  void drop_ignored(const std::vector<std::string>& patterns) {
    if (patterns.empty()) return;
    const auto matched = stacks_matching("--ignore", patterns);
    const size_t dropped =
        std::erase_if(profile_.samples, [&](const Sample& sample) { return matched[sample.stack] != 0; });
    if (dropped > 0 && profile_.samples.empty()) {
      left_nothing(
          formatted("--ignore {} leaves no samples\nit drops every stack with a function that matches",
                    short_list(patterns)));
    }
    if (dropped == 0) warnings_.push_back(formatted("--ignore {} matches no samples", short_list(patterns)));
  }

 private:
  void left_nothing(std::string message) {
    if (!may_leave_nothing_) throw Error(message);
    warnings_.push_back(std::move(message));
  }

  template <class Test, class Label>
  void keep_threads(const std::string& option, Test passes, Label label) {
    Table<ThreadId, uint8_t> passed;
    for (const Thread& thread : profile_.threads) passed.push_back(passes(thread));
    keep(
        option, [&](const Sample& sample) { return passed[sample.thread] != 0; },
        [&] { return busiest_threads(label); });
  }

  template <class Label>
  std::string busiest_threads(Label label) const {
    Table<ThreadId, uint64_t> rows(profile_.threads.size());
    for (const Sample& sample : profile_.samples) ++rows[sample.thread];
    std::map<std::string, uint64_t> by_label;
    for (size_t index = 0; index < rows.size(); ++index) {
      if (rows.at(index) > 0) by_label[label(profile_.threads.at(index))] += rows.at(index);
    }
    by_label.erase("");
    if (by_label.empty()) return "this input does not record that";
    std::vector<std::string> labels;
    for (const auto& entry : by_label) labels.push_back(entry.first);
    std::stable_sort(labels.begin(), labels.end(),
                     [&](const auto& a, const auto& b) { return by_label[a] > by_label[b]; });
    return "there are samples of: " + short_list(labels);
  }

  Table<StackId, uint8_t> stacks_matching(const char* option,
                                          const std::vector<std::string>& patterns) const {
    Table<StringId, uint8_t> is_function(profile_.strings.size()), name_matches(profile_.strings.size());
    for (const Frame& frame : profile_.frames) is_function[frame.function] = 1;
    for (const std::string& pattern : patterns) {
      // A name pasted from a report is meant as it stands: as a regex, [cut] would match almost anything.
      const auto pasted =
          std::find_if(profile_.frames.begin(), profile_.frames.end(), [&](const Frame& frame) {
            const std::string_view name = profile_.strings[frame.function];
            return name == pattern || without_place(name) == pattern;
          });
      const bool literal = pasted != profile_.frames.end() || marker_kind(pattern);
      const RE2 regex(literal ? RE2::QuoteMeta(valid_utf8(pattern)) : pattern, RE2::Quiet);
      if (!regex.ok()) {
        throw UsageError(formatted(
            "{} takes a regular expression: {}\nto match one of ( [ + * as it is, put a backslash before it",
            option, regex.error()));
      }
      for (size_t index = 0; index < is_function.size(); ++index) {
        if (is_function.at(index) == 0 || name_matches.at(index) != 0) continue;
        const std::string name = valid_utf8(profile_.strings[static_cast<StringId>(index)]);
        const std::string_view bare = without_place(name);
        name_matches.at(index) = RE2::PartialMatch(name, regex) ||
                                 (bare.size() < name.size() && RE2::PartialMatch(std::string(bare), regex));
      }
    }
    return stacks_with(profile_, name_matches);
  }

  Profile& profile_;
  std::vector<std::string>& warnings_;
  bool may_leave_nothing_;
  std::string narrowed_by_;
};

}  // namespace

Table<EventId, EventSum> sum_events(const Profile& profile) {
  Table<EventId, EventSum> sums(profile.events.size());
  for (const Sample& sample : profile.samples) {
    EventSum& sum = sums[sample.event];
    sum.samples += sample.count;
    if (__builtin_add_overflow(sum.weight, sample.weight, &sum.weight)) {
      fail("the weights of {} add up to more than 64 bits can hold", profile.events[sample.event].name);
    }
  }
  return sums;
}

EventId first_event_with_samples(const Table<EventId, EventSum>& sums) {
  auto found = std::find_if(sums.begin(), sums.end(), [](const EventSum& sum) { return sum.samples > 0; });
  if (found == sums.end()) {
    found = std::find_if(sums.begin(), sums.end(), [](const EventSum& sum) { return sum.weight > 0; });
  }
  return static_cast<EventId>(found == sums.end() ? 0 : found - sums.begin());
}

Selection apply_filter(Profile input, const Filter& filter) {
  Selection selection{.profile = std::move(input)};
  Profile& profile = selection.profile;
  if (profile.events.empty()) profile.events.add({.name = "samples", .unit = Unit::Samples});
  if (!filter.as_stored) {
    join_kinds_of_core(profile, filter.event);
    settle_names(profile);
  }
  selection.unfiltered = sum_events(profile);
  const size_t unfiltered_rows = profile.samples.size();

  selection.event =
      filter.event ? named_event(profile, *filter.event) : first_event_with_samples(selection.unfiltered);
  if (filter.prefer_waits && !filter.event) {
    const auto waiting = std::find_if(profile.events.begin(), profile.events.end(), has_waits);
    if (waiting != profile.events.end())
      selection.event = static_cast<EventId>(waiting - profile.events.begin());
  }
  Sieve sieve(selection, filter.may_leave_nothing);
  if (profile.events.size() > 1 && (filter.event || !filter.keep_other_events)) {
    const bool with_heap = filter.keep_heap_events && is_heap_event(profile.events[selection.event]);
    sieve.keep(
        "--event " + profile.events[selection.event].name,
        [&](const Sample& sample) {
          return sample.event == selection.event ||
                 (with_heap && is_heap_event(profile.events[sample.event]));
        },
        [&] { return "there are samples of: " + profile.events[profile.samples[0].event].name; });
    if (!filter.event) sieve.forget_narrowing();
  }
  // By default perf script prints only the tid, which for a main thread is the pid.
  sieve.keep_ids("--pid", filter.pids,
                 [](const Thread& thread) { return thread.pid < 0 ? thread.tid : thread.pid; });
  sieve.keep_ids("--tid", filter.tids, [](const Thread& thread) { return thread.tid; });
  sieve.keep_comms(filter.comms);
  sieve.keep_times({filter.from_ns, filter.until_ns});
  sieve.keep_focused(filter.focus);
  sieve.drop_ignored(filter.ignore);

  if (!filter.as_stored && !filter.runtime_frames) hide_runtime_frames(profile);
  if (filter.hide_inlined) hide_inlined(profile);
  if (filter.collapse_recursion) collapse_recursion(profile);
  if (filter.merge_threads) merge_threads(profile);
  const bool kept_all =
      profile.samples.size() == unfiltered_rows && filter.from_ns == 0 && filter.until_ns == UINT64_MAX;
  selection.kept = kept_all ? selection.unfiltered[selection.event] : sum_events(profile)[selection.event];
  return selection;
}

}  // namespace scorch
