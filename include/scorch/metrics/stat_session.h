#pragma once

#include <memory>

#include "scorch/counters/counter_set.h"
#include "scorch/metrics/metric_plan.h"
#include "scorch/metrics/stat_table.h"

namespace scorch::metrics {

struct StatRequest {
  std::vector<std::string> events;  // lists; with no metrics either, the default events
  std::vector<std::string> metrics;
  bool detailed = false;   // also the cache events
  bool intervals = false;  // interval() will be called
};

// The mean of a figure over the runs, and its standard error.
class Tally {
 public:
  void add(double value);
  uint64_t size() const { return size_; }
  double mean() const { return mean_; }
  // As a share of the mean.
  double spread() const;

 private:
  uint64_t size_ = 0;
  double mean_ = 0;
  double squares_ = 0;
};

// What `scorch stat` counts, over one run or several: open(), start(), then end_run() or interval().
class StatSession {
 public:
  // Only the kind of target matters here. Throws UsageError for an unknown event or metric.
  StatSession(Definitions& definitions, const StatRequest& request, const counters::Target& target);

  void open(const counters::Target& target);
  // Those of the latest open().
  const std::vector<counters::Counter>& counters() const { return set_->counters(); }
  void start();
  // Stops the counters and the clock, so that ending the command is not counted.
  void stop();

  // `command` is what wait4 gave, once the counted command has ended.
  StatTable interval(const std::optional<rusage>& command);
  void end_run(const std::optional<rusage>& command);
  StatTable summary();

  // One line for each reason why a number is missing or means less than it seems.
  std::vector<std::string> notes() const;

 private:
  struct Totals {
    struct Event {
      Tally value;
      uint64_t enabled_ns = 0, running_ns = 0;
    };
    std::vector<Event> events;
    Tally elapsed_ns, user_ns, system_ns;
    uint64_t peak_rss_bytes = 0;
  };

  // Adds what happened since the last call, or since start().
  void collect(Totals& totals, const std::optional<rusage>& command);
  StatTable table_of(const Totals& totals);
  void add_metrics(StatTable& table);

  std::vector<perf::EventGroup> groups_;
  std::optional<MetricPlan> plan_;
  size_t first_metric_event_ = 0;
  bool intervals_;

  counters::Target target_;
  std::unique_ptr<counters::CounterSet> set_;
  std::optional<counters::UsageMeter> meter_;
  uint64_t start_ns_ = 0, collected_ns_ = 0;
  std::optional<uint64_t> stop_ns_;
  counters::Snapshot collected_;
  counters::Usage collected_usage_;
  Totals runs_;
  StatTable latest_;
};

}  // namespace scorch::metrics
