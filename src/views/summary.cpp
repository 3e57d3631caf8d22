#include <algorithm>

#include "hot_rows_table.h"
#include "problem_list.h"
#include "report_content.h"
#include "scorch/analysis/presentation.h"
#include "scorch/base/text.h"
#include "scorch/profile/weight_text.h"
#include "wait_tables.h"

namespace scorch {
namespace {

// With waits below them, fewer leave the whole summary on one screen.
constexpr size_t kSummaryRows = 5, kRowsAboveWaits = 3;

void write_running_time(Profile profile, EventId event, const Screen& screen, Output& out) {
  const uint64_t whole = sum_events(profile)[event].weight;
  std::erase_if(profile.samples, [&](const Sample& sample) { return is_wait(profile, sample); });
  const uint64_t running = sum_events(profile)[event].weight;
  out.print("event:    {}, of which {} on a CPU:\n", event_weight_text(profile.events[event], whole),
            weight_text(profile.events[event], running));
  hottest_table(profile, event, running, Grouping::Function, kRowsAboveWaits).write(screen, out);
}

void write_first_event(const Profile& profile, EventId id, uint64_t weight, const Screen& screen,
                       Output& out) {
  const Event& event = profile.events[id];
  if (event.kind == EventKind::WallTime) return write_running_time(profile, id, screen, out);
  if (profile.events.size() > 1 || event.kind != EventKind::CpuTime)
    out.print("event:    {}\n", printable(event.name));
  hottest_table(profile, id, weight, Grouping::Function, kSummaryRows).write(screen, out);
}

// The function that calls malloc is nearly always a container's or an allocator's, which tells little.
void write_heap_event(Profile profile, EventId id, uint64_t weight, const Screen& screen, Output& out) {
  const Event& event = profile.events[id];
  end_stacks_in_the_program(profile);
  const char* what = event.kind == EventKind::AllocatedBytes ? "allocated"
                     : event.kind == EventKind::PeakBytes    ? "live at the peak"
                                                             : "never freed";
  const std::string title =
      formatted("{} {} (--event {})", weight_text(event, weight), what, printable(event.name));
  out.print("\n{}\n", screen.paint(title, Style::Bold));
  hottest_table(profile, id, weight, Grouping::Function, kSummaryRows).write(screen, out);
}

}  // namespace

void write_summary(const Profile& profile, const Screen& screen, Output& out) {
  const auto sums = sum_events(profile);
  const EventId first = first_event_with_samples(sums);
  write_run(profile, measure_quality(profile, first), out);
  for (size_t index = 0; index < sums.size(); ++index) {
    const auto id = static_cast<EventId>(index);
    const Event& event = profile.events[id];
    if (sums[id].weight == 0) continue;
    if (is_heap_event(event) && event.unit == Unit::Bytes)
      write_heap_event(profile, id, sums[id].weight, screen, out);
    else if (id == first && sums[id].samples > 0)
      write_first_event(profile, id, sums[id].weight, screen, out);
    if (has_waits(event)) write_waits_briefly(profile, find_waits(profile, id), screen, out);
  }
  if (sums.empty() || sums[first].samples == 0) return;

  constexpr double kLeastHarm = 0.05;
  std::vector<ModuleProblem> problems = find_problems(profile, first);
  std::erase_if(problems, [](const ModuleProblem& problem) { return problem.harm() < kLeastHarm; });
  write_problems(profile, problems, screen, out);
}

}  // namespace scorch
