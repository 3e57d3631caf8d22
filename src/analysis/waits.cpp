#include "scorch/analysis/waits.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "scorch/analysis/filter.h"
#include "scorch/analysis/hot_table.h"
#include "scorch/analysis/wait_places.h"
#include "scorch/base/error.h"
#include "scorch/base/text.h"

namespace scorch {
namespace {

// Enough to get from a program's own wrappers around waiting to the reason for it.
constexpr size_t kCallersShown = 6;
constexpr size_t kLongestListed = 5;
// Daemons and pool threads that wake on a timer stay well under this share of their time on a CPU.
constexpr double kIdleCpuShare = 0.01;
// On a busy machine even they queue for a CPU, or flush a file, now and then.
constexpr double kIdleHeldUpShare = 0.1;

template <class Row>
void sort_by_total(std::vector<Row>& rows) {
  std::stable_sort(rows.begin(), rows.end(), [](const Row& a, const Row& b) { return a.total > b.total; });
}

class WaitFinder {
 public:
  WaitFinder(const Profile& profile, EventId event) : profile_(profile), event_(event) {
    for (const Wakeup& wakeup : profile.wakeups)
      wakeups_[{profile.threads[wakeup.woken].tid, wakeup.time_ns}] = &wakeup;
  }

  Waits run() && {
    Waits waits{.idle_threads = find_idle_threads()};
    const auto heavier = [](const Sample* a, const Sample* b) { return a->duration_ns > b->duration_ns; };
    std::vector<const Sample*> longest;
    for (const Sample& sample : profile_.samples) {
      if (!counts(sample)) continue;
      add(sample);
      if (is_idle_[sample.thread] != 0 || sample.duration_ns == 0) continue;
      longest.insert(std::upper_bound(longest.begin(), longest.end(), &sample, heavier), &sample);
      if (longest.size() > kLongestListed) longest.pop_back();
    }
    waits.of_all = rows_of(std::nullopt);
    waits.of_working = rows_of(false);
    waits.of_idle = rows_of(true);
    for (const Sample* sample : longest) {
      const Wakeup* wakeup = wakeup_of(*sample);
      waits.longest.push_back({sample->time_ns, sample->duration_ns, sample->thread,
                               places_[sample->stack].kind, name_at(sample->stack),
                               wakeup != nullptr ? name_of(*wakeup) : ""});
    }
    return waits;
  }

 private:
  // The waits of one place and kind, in idle threads or in the others.
  using GroupKey = std::tuple<StackId, WaitKind, bool>;
  struct Group {
    uint64_t total = 0, longest = 0;
    double count = 0;
    std::map<std::pair<StackId, StringId>, std::pair<const Wakeup*, uint64_t>>
        wakers;  // by place, or thread name
  };

  bool counts(const Sample& sample) const {
    return sample.event == event_ && sample.weight > 0 &&
           (profile_.events[event_].kind == EventKind::WaitTime || is_wait(profile_, sample));
  }

  const Frame& frame_at(StackId stack) const { return profile_.frames[profile_.stacks[stack].frame]; }

  std::string name_at(StackId stack) const {
    const StackId place = places_[stack].place;
    return std::string(place == StackId::Empty ? kNoStackName : profile_.strings[frame_at(place).function]);
  }

  // Of a thread that was not recorded only the kernel's frames are known, and they are the same for all.
  std::string name_of(const Wakeup& wakeup) const {
    const std::string_view thread = profile_.strings[profile_.threads[wakeup.waker].name];
    const StackId place = places_[wakeup.stack].place;
    const bool has_user_frames = place != StackId::Empty && frame_at(place).kind != FrameKind::Kernel;
    return has_user_frames || thread.empty() ? name_at(wakeup.stack) : bracketed(thread);
  }

  const Wakeup* wakeup_of(const Sample& sample) const {
    if (wakeups_.empty() || places_[sample.stack].kind == WaitKind::Preempted) return nullptr;
    const auto found =
        wakeups_.find(std::pair(profile_.threads[sample.thread].tid, sample.time_ns + sample.duration_ns));
    return found == wakeups_.end() ? nullptr : found->second;
  }

  // A thread is idle if it hardly ran, and not because it was held up by a lock, a disk or the lack of a CPU.
  size_t find_idle_threads() {
    struct Times {
      uint64_t all = 0, running = 0, held_up = 0;
    };
    // A rename or an exec gives a thread another row.
    std::map<std::pair<int32_t, int32_t>, Times> tasks;
    Table<ThreadId, Times*> times;
    for (const Thread& thread : profile_.threads) times.push_back(&tasks[{thread.pid, thread.tid}]);
    for (const Sample& sample : profile_.samples) {
      if (sample.event != event_) continue;
      Times& own = *times[sample.thread];
      const WaitPlace& place = places_[sample.stack];
      own.all += sample.weight;
      if (!counts(sample))
        own.running += sample.weight;
      else if (place.kind == WaitKind::Disk || place.kind == WaitKind::Preempted ||
               (place.kind == WaitKind::Lock && place.wants_lock))
        own.held_up += sample.weight;
    }
    const auto is_idle = [](const Times& own) {
      return static_cast<double>(own.running) < kIdleCpuShare * static_cast<double>(own.all) &&
             static_cast<double>(own.held_up) < kIdleHeldUpShare * static_cast<double>(own.all);
    };
    size_t idle = 0, working = 0;
    for (const auto& [task, own] : tasks) (is_idle(own) ? idle : working) += own.all > 0 ? 1 : 0;
    // Input with waits alone does not say how much a thread ran.
    if (working == 0 || profile_.events[event_].kind == EventKind::WaitTime) idle = 0;
    for (const Times* own : times) is_idle_.push_back(idle > 0 && is_idle(*own));
    return idle;
  }

  void add(const Sample& sample) {
    const WaitPlace& place = places_[sample.stack];
    Group& group = groups_[{place.place, place.kind, is_idle_[sample.thread] != 0}];
    group.total += sample.weight;
    group.longest = std::max(group.longest, sample.duration_ns);
    group.count += sample.duration_ns == 0
                       ? 1
                       : static_cast<double>(sample.weight) / static_cast<double>(sample.duration_ns);
    if (const Wakeup* wakeup = wakeup_of(sample)) {
      auto& [example, total] =
          group.wakers[{places_[wakeup->stack].place, profile_.threads[wakeup->waker].name}];
      example = wakeup;
      total += sample.weight;
    }
  }

  std::vector<StringId> callers_of(StackId place) const {
    std::vector<StringId> callers;
    for (StackId stack = profile_.stacks[place].caller;
         stack != StackId::Empty && callers.size() < kCallersShown; stack = profile_.stacks[stack].caller) {
      const WaitPlace& own = places_[stack];
      if (own.place == stack && own.is_in_program && !frame_at(stack).unnamed)
        callers.push_back(frame_at(stack).function);
    }
    return callers;
  }

  std::vector<WaitRow> rows_of(std::optional<bool> idle) const {
    struct Sums {
      WaitRow row;
      double count = 0;
      std::map<std::pair<StringId, uint32_t>, uint64_t> lines;
      uint64_t heaviest = 0;  // of `lines`
      std::map<std::string, uint64_t> wakers;
      std::map<std::vector<StringId>, uint64_t> paths;
    };
    std::map<std::pair<std::string, WaitKind>, Sums> by_name;
    for (const auto& [key, group] : groups_) {
      const auto [place, kind, is_idle] = key;
      if (idle && *idle != is_idle) continue;
      Sums& sums = by_name[{name_at(place), kind}];
      sums.row.total += group.total;
      sums.row.idle += is_idle ? group.total : 0;
      sums.row.longest = std::max(sums.row.longest, group.longest);
      sums.count += group.count;
      sums.paths[callers_of(place)] += group.total;
      for (const auto& [where, waker] : group.wakers) sums.wakers[name_of(*waker.first)] += waker.second;
      if (place == StackId::Empty) continue;
      const Frame& frame = frame_at(place);
      const uint64_t of_line = sums.lines[{frame.file, frame.line}] += group.total;
      if (of_line <= sums.heaviest) continue;
      sums.heaviest = of_line;
      sums.row.is_unnamed = frame.unnamed;
      sums.row.file = frame.file;
      sums.row.line = frame.line;
    }
    std::vector<WaitRow> rows;
    for (auto& [key, sums] : by_name) {
      WaitRow& row = rows.emplace_back(std::move(sums.row));
      std::tie(row.function, row.kind) = key;
      row.count = static_cast<uint64_t>(std::llround(sums.count));
      for (const auto& [function, total] : sums.wakers) row.wakers.push_back({function, total});
      for (const auto& [callers, total] : sums.paths) row.paths.push_back({callers, total});
      sort_by_total(row.wakers);
      sort_by_total(row.paths);
    }
    sort_by_total(rows);
    return rows;
  }

  const Profile& profile_;
  const EventId event_;
  const Table<StackId, WaitPlace> places_ = find_wait_places(profile_);
  absl::flat_hash_map<std::pair<int32_t, uint64_t>, const Wakeup*>
      wakeups_;  // by the woken thread's id, and time
  Table<ThreadId, uint8_t> is_idle_;
  std::map<GroupKey, Group> groups_;
};

}  // namespace

void check_for_waits(const Profile& profile, EventId event) {
  if (has_waits(profile.events[event])) return;
  const auto other = std::find_if(profile.events.begin(), profile.events.end(), has_waits);
  if (other != profile.events.end())
    fail("{} has no waits\nuse: --event {}", printable(profile.events[event].name), printable(other->name));
  if (!profile.info.timed && profile.events[event].unit == Unit::Samples)
    fail(
        "this input does not say how long threads waited\ngive scorch the recording itself, made with "
        "--off-cpu");
  fail("this profile has no waits\nrecord with: scorch record --off-cpu");
}

Waits find_waits(const Profile& profile, EventId event) { return WaitFinder(profile, event).run(); }

std::vector<Wakeup> wakeups_ending(const Profile& profile, std::span<const Sample> rows) {
  if (profile.wakeups.empty()) return {};
  absl::flat_hash_set<std::pair<int32_t, uint64_t>> ends;
  for (const Sample& row : rows) {
    if (row.duration_ns > 0) ends.emplace(profile.threads[row.thread].tid, row.time_ns + row.duration_ns);
  }
  std::vector<Wakeup> ending;
  for (const Wakeup& wakeup : profile.wakeups) {
    if (ends.contains({profile.threads[wakeup.woken].tid, wakeup.time_ns})) ending.push_back(wakeup);
  }
  return ending;
}

}  // namespace scorch
