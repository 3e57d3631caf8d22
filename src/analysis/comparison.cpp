#include "scorch/analysis/comparison.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "align_names.h"
#include "scorch/analysis/call_tree.h"
#include "scorch/analysis/hot_table.h"
#include "scorch/analysis/names.h"
#include "scorch/base/error.h"
#include "scorch/base/parallel.h"
#include "scorch/base/text.h"
#include "scorch/profile/builder.h"
#include "scorch/profile/weight_text.h"

namespace scorch {
namespace {

// Noise is this many standard deviations of the difference of two Poisson counts: a 95% interval.
constexpr double kNoiseDeviations = 2;
// What is allowed for two runs of one program differing in length.
constexpr double kRunLengthNoise = 0.1;
// Large profiles have millions of paths below this, which no picture has room for.
constexpr double kLeastTreeShare = 1e-5;

const Event& event_of(const Selection& selection) { return selection.profile.events[selection.event]; }

void prefer_event(Selection& selection, const Event& wanted) {
  const auto& events = selection.profile.events;
  for (size_t index = 0; index < events.size() && event_of(selection).name != wanted.name; ++index) {
    if (events.at(index).name != wanted.name || selection.unfiltered.at(index).weight == 0) continue;
    selection.event = static_cast<EventId>(index);
    selection.kept = sum_events(selection.profile)[selection.event];
  }
}

bool is_whole_clock(const Selection& selection) {
  return event_of(selection).unit == Unit::Nanoseconds &&
         selection.kept == selection.unfiltered[selection.event];
}

bool measure_the_same(const Event& a, const Event& b) {
  if (a.unit != b.unit) return false;
  return a.unit != Unit::Events || bare_event_name(a.name) == bare_event_name(b.name);
}

// The weight of the sample that a unit of weight is in, on average. A sum's variance is that times the sum.
double typical_sample_weight(const Selection& selection) {
  const Event& event = event_of(selection);
  if (event.unit == Unit::Samples) return 1 / weight_value(event, 1);
  double squares = 0, sum = 0;
  for (const Sample& sample : selection.profile.samples) {
    if (sample.event != selection.event || sample.count == 0) continue;
    const auto weight = static_cast<double>(sample.weight);
    squares += weight * weight / sample.count;
    sum += weight;
  }
  return sum > 0 ? squares / sum : static_cast<double>(event.period);
}

std::set<std::string_view> thread_names(const Selection& selection) {
  const Profile& profile = selection.profile;
  Table<ThreadId, uint8_t> seen(profile.threads.size());
  std::set<std::string_view> names;
  for (const Sample& sample : profile.samples) {
    if (std::exchange(seen[sample.thread], 1) == 0)
      names.insert(profile.strings[profile.threads[sample.thread].name]);
  }
  return names;
}

// Reads a call tree in preorder.
struct TreeCursor {
  const StringTable& strings;
  CallTree tree;
  size_t next = 1;

  // 0 at the end.
  uint32_t depth() const { return next < tree.size() ? tree[next].depth : 0; }
  std::string_view name() const { return strings[tree[next].name]; }
  void skip_below(uint32_t parent_depth) {
    while (depth() > parent_depth) ++next;
  }
};

}  // namespace

Comparison::Comparison(Selection before, Selection after, bool normalize)
    : before_{std::move(before)}, after_{std::move(after)}, normalized_(normalize) {
  Selection& earlier = before_.selection;
  Selection& later = after_.selection;
  prefer_event(later, event_of(earlier));
  prefer_event(earlier, event_of(later));
  if (earlier.kept.weight == 0 && later.kept.weight == 0) fail("neither profile has samples to compare");
  for (const Selection* side : {&earlier, &later}) {
    // An empty recording is a broken one, and must not pass for a program that got faster.
    if (side->unfiltered[side->event].weight == 0 || (normalize && side->kept.weight == 0)) {
      fail("the {} profile has no samples to compare", side == &earlier ? "earlier" : "later");
    }
  }
  if (!normalize && !measure_the_same(event_of(earlier), event_of(later))) {
    fail(
        "the earlier profile counts {} and the later one {}\nrecord both with one event, or compare shares "
        "with --normalize",
        printable(unit_name(event_of(earlier))), printable(unit_name(event_of(later))));
  }
  event_ = event_of(earlier);
  event_.decimals = 0;
  before_.scale = weight_value(event_of(earlier), 1);
  after_.scale = normalize ? before_.scale * static_cast<double>(earlier.kept.weight) /
                                 static_cast<double>(later.kept.weight)
                           : weight_value(event_of(later), 1);
  for (Side* side : {&before_, &after_})
    side->sample_weight = typical_sample_weight(side->selection) * side->scale;
  if (before_.sample_weight == 0) before_.sample_weight = after_.sample_weight;
  if (after_.sample_weight == 0) after_.sample_weight = before_.sample_weight;
  align_names(earlier.profile, later.profile);
}

Change Comparison::change(uint64_t before, uint64_t after) const {
  Change change{static_cast<double>(before) * before_.scale, static_cast<double>(after) * after_.scale};
  // Scaling rounds, which must not look like a change.
  if (std::abs(change.growth()) < change.before * 1e-14) change.after = change.before;
  // Were nothing changed, both would estimate one weight. Pooling them gives each the other's sample weight.
  change.noise = kNoiseDeviations *
                 std::sqrt(change.before * after_.sample_weight + change.after * before_.sample_weight);
  return change;
}

Change Comparison::total() const {
  Change whole = change(before().kept.weight, after().kept.weight);
  // A clock's ticks give a whole run's length to within a tick. Only how it is divided is left to chance.
  if (is_whole_clock(before()) && is_whole_clock(after())) {
    whole.noise =
        std::min(whole.noise, kRunLengthNoise * whole.before + before_.sample_weight + after_.sample_weight);
  }
  return whole;
}

bool Comparison::regresses(const Change& change, double percent) const {
  return change.growth() - change.noise > total().before * percent / 100;
}

std::vector<DiffRow> Comparison::rows() const {
  struct Weights {
    uint64_t self[2], total[2];
  };
  std::vector<HotRow> hot[2];
  parallel_for(2, [&](size_t side) {
    const Selection& selection = side == 0 ? before() : after();
    hot[side] = hot_rows(selection.profile, selection.event, Grouping::Function);
  });
  std::map<std::string, Weights> by_name;
  for (const size_t side : {0, 1}) {
    for (HotRow& row : hot[side]) {
      Weights& weights = by_name[std::move(row.name)];
      weights.self[side] += row.self;
      weights.total[side] += row.total;
    }
  }
  std::vector<DiffRow> rows;
  for (const auto& [name, weights] : by_name) {
    rows.push_back(
        {name, change(weights.self[0], weights.self[1]), change(weights.total[0], weights.total[1])});
  }
  const auto rank = [](const DiffRow& row) {
    return std::tuple(!row.self.within_noise(), std::abs(row.self.growth()), std::abs(row.total.growth()));
  };
  std::stable_sort(rows.begin(), rows.end(),
                   [&](const DiffRow& a, const DiffRow& b) { return rank(a) > rank(b); });
  return rows;
}

DiffTree Comparison::tree() const {
  // Under a renamed binary or a thread named by its id, every path would seem to vanish and appear.
  const CallTreeOptions options{.thread_roots = thread_names(before()) == thread_names(after())};
  TreeCursor earlier{before().profile.strings}, later{after().profile.strings};
  parallel_for(2, [&](size_t side) {
    const Selection& selection = side == 0 ? before() : after();
    (side == 0 ? earlier : later).tree = build_call_tree(selection.profile, selection.event, options);
  });
  const double least = kLeastTreeShare * std::max(total().before, total().after);

  DiffTree merged{.event = event_, .normalized = normalized_};
  merged.nodes.push_back({.self = change(earlier.tree[0].self, later.tree[0].self), .total = total()});
  ProfileBuilder names;
  std::vector<uint32_t> path{0};
  while (earlier.depth() > 0 || later.depth() > 0) {
    // The deeper node is in a subtree that the other side has finished; nodes of one depth are siblings.
    const int order = earlier.depth() != later.depth() ? (earlier.depth() > later.depth() ? -1 : 1)
                                                       : earlier.name().compare(later.name());
    const TreeCursor& first = order <= 0 ? earlier : later;
    const std::string_view name = first.name();
    DiffNode node{.depth = first.depth()};
    const CallNode was = order <= 0 ? earlier.tree[earlier.next++] : CallNode{};
    const CallNode now = order >= 0 ? later.tree[later.next++] : CallNode{};
    node.total = change(was.total, now.total);
    if (std::max(node.total.before, node.total.after) < least) {
      earlier.skip_below(node.depth);
      later.skip_below(node.depth);
      continue;
    }
    node.self = change(was.self, now.self);
    node.name = names.intern(name);
    path.resize(node.depth);
    node.parent = path.back();
    path.push_back(static_cast<uint32_t>(merged.nodes.size()));
    merged.nodes.push_back(node);
  }
  merged.strings = std::move(names.profile().strings);
  return merged;
}

}  // namespace scorch
