#include "scorch/metrics/stat_session.h"

#include <algorithm>
#include <cmath>

#include "derived_columns.h"
#include "scorch/base/clock.h"
#include "scorch/base/suggestion.h"

namespace scorch::metrics {
namespace {

constexpr std::string_view kDefaultEvents =
    "context-switches,cpu-migrations,page-faults,cycles,stalled-cycles-frontend,stalled-cycles-backend,"
    "instructions,branches,branch-misses";
constexpr std::string_view kDetailedEvents =
    "L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses";

// Enough decimals for three significant digits, so that a small value never reads as 0.
int decimals_for(double value) {
  const double size = std::abs(value);
  if (size == 0 || size >= 1) return size >= 1e6 ? 0 : 3;
  return std::min(2 - static_cast<int>(std::floor(std::log10(size))), 15);
}

Remark remark_of(const MetricValue& result) {
  const Metric& metric = *result.metric;
  Remark remark{metric.unit.empty() ? metric.label() : metric.unit + "  " + metric.label(), result.value,
                decimals_for(result.value.value_or(0))};
  if (!result.value && result.lacking.empty()) remark.problem = "divides by zero";
  // Without commas, so that a script which splits at them still finds its columns.
  for (const std::string& name : result.lacking)
    remark.problem += (remark.problem.empty() ? "lacks " : " and ") + name;
  return remark;
}

}  // namespace

void Tally::add(double value) {
  const double step = value - mean_;
  mean_ += step / static_cast<double>(++size_);
  squares_ += step * (value - mean_);
}

double Tally::spread() const {
  if (size_ < 2 || mean_ == 0) return 0;
  return std::sqrt(squares_ / static_cast<double>(size_ - 1) / static_cast<double>(size_)) / mean_;
}

StatSession::StatSession(Definitions& definitions, const StatRequest& request, const counters::Target& target)
    : intervals_(request.intervals) {
  const auto add = [&](const std::vector<perf::EventGroup>& more) {
    groups_.insert(groups_.end(), more.begin(), more.end());
  };
  for (const std::string& list : request.events) add(definitions.parse_events(list));
  if (request.events.empty() && request.metrics.empty())
    add(definitions.parse_events(
        formatted("{}-clock,{}", target.is_cpu_wide() ? "cpu" : "task", kDefaultEvents)));
  if (request.detailed) add(definitions.parse_events(kDetailedEvents));
  if (request.metrics.empty()) return;

  for (const perf::EventGroup& group : groups_) first_metric_event_ += group.events.size();
  plan_.emplace(definitions, definitions.select(comma_list(request.metrics)), target);
  add(plan_->groups());
}

void StatSession::open(const counters::Target& target) {
  target_ = target;
  // The old set goes last: closing the only event of a kind makes the kernel patch its code, twice.
  set_ = std::make_unique<counters::CounterSet>(groups_, target);
  collected_ = {};
  collected_usage_ = {};
  stop_ns_.reset();
}

void StatSession::start() {
  if (intervals_ || !target_.from_exec) meter_.emplace(target_);
  set_->enable();
  start_ns_ = collected_ns_ = now_ns();
}

void StatSession::stop() {
  stop_ns_ = now_ns();
  set_->disable();
}

void StatSession::collect(Totals& totals, const std::optional<rusage>& command) {
  const uint64_t now = stop_ns_.value_or(now_ns());
  const auto elapsed_ns = static_cast<double>(now - std::exchange(collected_ns_, now));
  counters::Snapshot snapshot = set_->read();
  const std::vector<counters::Count> counts = set_->counts_between(collected_, snapshot);
  collected_ = std::move(snapshot);

  const bool has_rusage = command && target_.from_exec;
  std::optional<counters::Usage> usage;
  if (has_rusage) {
    usage = counters::usage_of(*command);
  } else if (meter_) {
    usage = meter_->read();
  }
  std::optional<double> user_ns, system_ns;
  if (usage) {
    user_ns = usage->user_ns - std::min(usage->user_ns, collected_usage_.user_ns);
    system_ns = usage->system_ns - std::min(usage->system_ns, collected_usage_.system_ns);
    collected_usage_ = *usage;
    totals.user_ns.add(*user_ns);
    totals.system_ns.add(*system_ns);
    totals.peak_rss_bytes = std::max(totals.peak_rss_bytes, usage->peak_rss_bytes);
  }
  totals.elapsed_ns.add(elapsed_ns);

  totals.events.resize(counts.size());
  for (size_t i = 0; i < counts.size(); ++i) {
    const perf::Event& event = counters()[i].event;
    counters::Count count = counts[i];
    if (event.tool != perf::ToolEvent::None) {
      count.value = event.tool == perf::ToolEvent::Duration   ? elapsed_ns
                    : event.tool == perf::ToolEvent::UserTime ? user_ns
                                                              : system_ns;
      count.enabled_ns = count.running_ns = static_cast<uint64_t>(elapsed_ns);
    } else if (!counters()[i].is_supported() && has_rusage && !intervals_) {
      count.value = counters::count_from_rusage(event, *command);
    }
    if (count.value) totals.events[i].value.add(*count.value);
    totals.events[i].enabled_ns += count.enabled_ns;
    totals.events[i].running_ns += count.running_ns;
  }
}

StatTable StatSession::table_of(const Totals& totals) {
  StatTable table{.runs = totals.elapsed_ns.size(),
                  .elapsed_seconds = totals.elapsed_ns.mean() / 1e9,
                  .elapsed_spread = totals.elapsed_ns.spread()};
  if (totals.user_ns.size() > 0) {
    table.usage = {static_cast<uint64_t>(totals.user_ns.mean()),
                   static_cast<uint64_t>(totals.system_ns.mean()), totals.peak_rss_bytes};
  }
  for (size_t i = 0; i < totals.events.size(); ++i) {
    const counters::Counter& counter = counters()[i];
    const Totals::Event& total = totals.events[i];
    const double scale = counter.event.is_clock() ? 1e-6 : counter.event.scale;
    StatRow row{.name = counter.is_supported() ? counter.shown_name() : counter.event.name,
                .unit = counter.event.is_clock() ? "msec" : counter.event.unit,
                .supported = counter.is_supported() || counter.no_room,
                .fractional = scale != std::floor(scale),
                .spread = total.value.spread(),
                .running_ns = total.running_ns / table.runs,
                .running_share = counters::Count{{}, total.enabled_ns, total.running_ns}.running_share()};
    if (total.value.size() > 0) row.value = total.value.mean() * scale;
    table.rows.push_back(std::move(row));
  }
  if (plan_) add_metrics(table);
  add_derived_columns(table.rows, counters(), table.elapsed_seconds);
  return latest_ = table;
}

void StatSession::add_metrics(StatTable& table) {
  std::vector<std::optional<double>> counts;
  for (size_t i = first_metric_event_; i < table.rows.size(); ++i) counts.push_back(table.rows[i].value);
  for (const MetricValue& result : plan_->evaluate(counts)) {
    table.metrics.push_back(remark_of(result));
    table.rows[first_metric_event_ + result.first_event].remarks.push_back(table.metrics.back());
  }
}

StatTable StatSession::interval(const std::optional<rusage>& command) {
  Totals totals;
  collect(totals, command);
  StatTable table = table_of(totals);
  table.elapsed_seconds = static_cast<double>(collected_ns_ - start_ns_) / 1e9;
  return table;
}

void StatSession::end_run(const std::optional<rusage>& command) { collect(runs_, command); }

StatTable StatSession::summary() { return table_of(runs_); }

std::vector<std::string> StatSession::notes() const {
  std::vector<std::pair<std::string, std::vector<std::string>>> reasons;
  const auto note = [&](const std::string& reason, const std::string& name) {
    auto found =
        std::find_if(reasons.begin(), reasons.end(), [&](const auto& each) { return each.first == reason; });
    if (found == reasons.end()) found = reasons.insert(found, {reason, {}});
    if (std::count(found->second.begin(), found->second.end(), name) == 0) found->second.push_back(name);
  };
  for (size_t i = 0; i < latest_.rows.size(); ++i) {
    const StatRow& row = latest_.rows[i];
    const counters::Counter& counter = counters()[i];
    if (!counter.is_supported()) {
      note(formatted("{}: {}",
                     row.value       ? "taken from rusage"
                     : row.supported ? "not counted"
                                     : "not supported",
                     counter.event.unsupported),
           row.name);
    } else if (!row.value) {
      note(formatted("not counted: {}", counters::why_not_counted(counter.event)), row.name);
    } else if (counter.ungrouped) {
      note("counted singly: their weak group did not fit", row.name);
    }
  }
  std::vector<std::string> lines;
  for (const auto& [reason, names] : reasons) lines.push_back(formatted("{}: {}", comma_list(names), reason));
  if (!plan_) return lines;
  for (const MetricValue& result : plan_->preview()) {
    const Metric& metric = *result.metric;
    if (!result.lacking.empty())
      lines.push_back(formatted("{} lacks {}", metric.label(), comma_list(result.lacking)));
    if (metric.contested)
      lines.push_back(
          formatted("{} is in several files, and was taken from {}", metric.label(), metric.file));
  }
  return lines;
}

}  // namespace scorch::metrics
