#include "scorch/views/top_text.h"

#include <algorithm>

#include "hot_rows_table.h"
#include "scorch/analysis/filter.h"
#include "scorch/base/text.h"
#include "scorch/profile/quality.h"
#include "scorch/views/report.h"

namespace scorch {

std::string top_text(const Profile& profile, std::string_view title, Grouping by, size_t limit,
                     const Screen& screen) {
  Output out;
  out.print("{}\n", screen.paint(fit_text(title, screen.columns), Style::Bold));
  const auto sums = sum_events(profile);
  const EventId id = first_event_with_samples(sums);
  if (sums.empty() || sums[id].weight == 0) return out.text() + "no samples in this interval\n";

  const Event& event = profile.events[id];
  const std::string interval = duration_text(static_cast<double>(profile.info.duration_ns));
  out.print("{}\n",
            fit_text(formatted("{} in the last {}", event_weight_text(event, sums[id].weight), interval),
                     screen.columns));
  out.print("{}\n\n", fit_text(quality_line(measure_quality(profile, id)), screen.columns));
  hottest_table(profile, id, sums[id].weight, by, std::min(limit, screen.lines)).write(screen, out);
  return out.text();
}

}  // namespace scorch
