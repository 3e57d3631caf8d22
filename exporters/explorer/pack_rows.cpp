#include <algorithm>
#include <map>
#include <utility>

#include "page_data.h"
#include "scorch/analysis/filter.h"
#include "scorch/analysis/wait_places.h"
#include "scorch/base/bytes.h"
#include "scorch/base/error.h"

namespace scorch::exporters {
namespace {

// JavaScript's numbers hold whole numbers exactly up to twice this.
constexpr uint64_t kMaxPageWeight = uint64_t{1} << 52;

// The page's ranges are whole microseconds, so only an interval, which they can cut, needs its nanoseconds.
struct RowColumns {
  void add(const Sample& row, uint32_t slot, bool is_spread) {
    if (row.weight >= kMaxPageWeight)
      fail("a sample's weight is too large for a web page\ndraw an SVG instead");
    const uint64_t time_us = row.time_ns / 1000;
    append_varint(times, time_us - std::exchange(last_time_us, time_us));
    append_varint(threads, index_of(row.thread));
    append_varint(slots, slot);
    append_varint(counts, row.count);
    const uint64_t duration_ns = std::min(row.duration_ns, kMaxPageWeight);
    append_varint(durations, duration_ns);
    if (duration_ns > 0) append_varint(nanoseconds, row.time_ns % 1000);
    const uint64_t expected = is_spread ? duration_ns : std::exchange(last_weight, row.weight);
    append_signed_varint(weights, static_cast<int64_t>(row.weight) - static_cast<int64_t>(expected));
    ++rows;
  }

  std::string times, threads, slots, counts, durations, nanoseconds, weights;
  uint64_t rows = 0, last_time_us = 0, last_weight = 0;
};

// The kind and place that `report --waits` gives each stack of a wait or a waker.
std::string pack_wait_places(const PageRun& run) {
  const Profile& profile = *run.profile;
  std::map<uint32_t, StackId> stacks;
  for (const Sample& row : run.rows) {
    if (is_wait(profile, row)) stacks.try_emplace(run.slot_of[row.stack], row.stack);
  }
  for (const Wakeup& wakeup : run.wakeups) stacks.try_emplace(run.slot_of[wakeup.stack], wakeup.stack);
  std::string bytes;
  append_varint(bytes, stacks.size());
  if (stacks.empty()) return bytes;
  const auto places = find_wait_places(profile);
  for (const auto& [slot, stack] : stacks) {
    const StackId place = places[stack].place;
    append_varint(bytes, slot);
    append_varint(bytes, index_of(places[stack].kind));
    append_varint(bytes, places[stack].wants_lock ? 1 : 0);
    append_varint(bytes, place == StackId::Empty ? 0 : run.site_of[profile.stacks[place].frame] + 1);
  }
  return bytes;
}

}  // namespace

std::string pack_rows(const PageRun& run) {
  const Profile& profile = *run.profile;
  Table<EventId, RowColumns> events(profile.events.size());
  for (const Sample& row : run.rows) {
    const bool is_spread = row.duration_ns > 0 && profile.events[row.event].unit == Unit::Nanoseconds;
    events[row.event].add(row, run.slot_of[row.stack], is_spread);
  }
  std::string bytes;
  for (const RowColumns& event : events) {
    append_varint(bytes, event.rows);
    for (const std::string* column : {&event.times, &event.threads, &event.slots, &event.counts,
                                      &event.durations, &event.nanoseconds, &event.weights}) {
      bytes += *column;
    }
  }
  append_varint(bytes, run.wakeups.size());
  uint64_t last_ns = 0;
  for (const Wakeup& wakeup : run.wakeups)
    append_varint(bytes, wakeup.time_ns - std::exchange(last_ns, wakeup.time_ns));
  for (const Wakeup& wakeup : run.wakeups) append_varint(bytes, index_of(wakeup.woken));
  for (const Wakeup& wakeup : run.wakeups) append_varint(bytes, index_of(wakeup.waker));
  for (const Wakeup& wakeup : run.wakeups) append_varint(bytes, run.slot_of[wakeup.stack]);
  return bytes + pack_wait_places(run);
}

}  // namespace scorch::exporters
