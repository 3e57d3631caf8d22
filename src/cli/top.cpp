#include <unistd.h>

#include <algorithm>
#include <utility>

#include "attach_notice.h"
#include "record_options.h"
#include "record_queue.h"
#include "row_options.h"
#include "scorch/base/clock.h"
#include "scorch/base/output.h"
#include "scorch/perf/targets.h"
#include "scorch/recorder/live_state.h"
#include "scorch/recorder/recorder.h"
#include "scorch/resolve/resolver.h"
#include "scorch/views/live_screen.h"
#include "scorch/views/top_text.h"

namespace scorch::cli {
namespace {

// Keeps only the latest interval, so memory does not grow with time.
class TopSession {
 public:
  struct Settings {
    std::string target;
    Grouping by;
    size_t limit;
    uint64_t interval_ns;
  };

  TopSession(const recorder::RecordOptions& options, Settings settings)
      : settings_(std::move(settings)),
        recorder_(options),
        resolver_({.pinned = &recorder_.pinned_files()}) {}

  void run() {
    recorder_.run(queue_, {.started = [this] { start(); }, .tick = [this] { tick(); }});
    const bool was_live = live_.has_value();
    live_.reset();
    Profile rest = resolve_queued();
    // The end of an interval is shown only where there is nothing better.
    if (shown_.samples.empty() && (!rest.samples.empty() || !has_refreshed_)) {
      shown_ = std::move(rest);
    } else if (!was_live) {
      return;
    }
    print();
  }

 private:
  void start() {
    next_refresh_ns_ = now_ns() + settings_.interval_ns;
    if (!Screen::of(STDOUT_FILENO).is_terminal()) return;
    live_.emplace();
    live_->show(title() + "\nsampling...");
  }

  void tick() {
    drain();
    bool changed = live_ && (read_keys() || (has_refreshed_ && live_->needs_redrawing()));
    if (now_ns() >= next_refresh_ns_) {
      next_refresh_ns_ =
          std::max(next_refresh_ns_ + settings_.interval_ns, now_ns() + settings_.interval_ns / 2);
      Profile latest = end_interval();
      if (!frozen_) shown_ = std::move(latest);
      changed |= !frozen_;
      has_refreshed_ = true;
    }
    if (changed && live_)
      live_->show(top_text(shown_, title(), settings_.by, settings_.limit, Screen::of(STDOUT_FILENO)));
    if (changed && !live_) print();
  }

  void drain() { queue_.drain_into({&resolver_, &processes_}); }

  Profile resolve_queued() {
    drain();
    return resolver_.take_profile();
  }

  Profile end_interval() {
    recorder_.end_slice([&](const capture::End& end) {
      queue_.write(end);
      // Else every binary that ever ran on a watched machine would stay open.
      recorder_.unpin_files_before(std::exchange(interval_start_ns_, end.time_ns), processes_.mappings());
    });
    return resolve_queued();
  }

  bool read_keys() {
    constexpr std::string_view kGroupingKeys = "flmtp";  // in the order of Grouping
    bool changed = false;
    while (const std::optional<char> key = live_->next_key()) {
      if (*key == 'q') recorder_.stop();
      if (*key == ' ') frozen_ = !frozen_;
      if (const size_t at = kGroupingKeys.find(*key); at != std::string_view::npos)
        settings_.by = static_cast<Grouping>(at);
      changed = true;
    }
    return changed;
  }

  std::string title() const {
    if (!live_) return settings_.target;
    return formatted("{}  [q]uit [f]unction [l]ine [m]odule [t]hread [p]rocess [space] {}", settings_.target,
                     frozen_ ? "FROZEN" : "freeze");
  }

  void print() const {
    constexpr size_t kPrintedRows = 20;
    Output out = Output::to_path("-");
    out.print("{}\n", top_text(shown_, title(), settings_.by,
                               settings_.limit == SIZE_MAX ? kPrintedRows : settings_.limit,
                               Screen::of(STDOUT_FILENO)));
    out.commit();
  }

  Settings settings_;
  RecordQueue queue_;
  recorder::Recorder recorder_;
  Resolver resolver_;
  recorder::LiveState processes_;
  std::optional<LiveScreen> live_;
  Profile shown_;
  uint64_t interval_start_ns_ = 0;
  uint64_t next_refresh_ns_ = UINT64_MAX;
  bool has_refreshed_ = false;
  bool frozen_ = false;
};

class TopCommand final : public Command {
 public:
  void declare(Options& options) override {
    options.insert(options.end(),
                   {
                       {"-p,--pid", &pids_, "PIDS", "Watch these processes"},
                       {"-t,--tid", &tids_, "TIDS", "Watch these threads"},
                       {"-a,--all-cpus", &record_.all_cpus, "", "Watch the whole machine (the default)"},
                       {"-C,--cpu", &cpus_, "CPUS", "Watch these CPUs, such as 0,2-3"},
                       {"-e,--event", &record_.events, "EVENT",
                        "The event to sample (default: cycles where they exist, else a clock)"},
                       {"-F,--freq", &frequency_, "HZ", "Samples a second, or max (default: 999)"},
                       {"-d,--delay", &interval_, "SECONDS", "The time between refreshes (default: 1)"},
                       {"--duration", &duration_, "SECONDS", "Stop after this long"},
                       {"-n,--limit", &limit_, "ROWS",
                        "Show at most this many rows (default: a screenful, or 20 in a pipe)"},
                       grouping_.option(),
                   });
  }

  int run() override {
    if (int{pids_ || tids_} + int{record_.all_cpus || cpus_} > 1)
      throw UsageError("watch either tasks (-p, -t) or CPUs (-a, -C)");
    if (interval_ < 0.1 || interval_ > 60) throw UsageError("--delay takes from 0.1 to 60 seconds");
    if (pids_) record_.pids = perf::parse_id_list(*pids_);
    if (tids_) record_.tids = perf::parse_id_list(*tids_);
    if (cpus_) record_.cpus = perf::parse_online_cpus(*cpus_);
    record_.all_cpus = !pids_ && !tids_ && !cpus_;
    if (frequency_) record_.frequency_hz = parse_frequency(*frequency_);
    if (duration_) record_.duration_ns = seconds_to_ns("--duration", *duration_, 0.001);
    name_children_left_out(record_.pids);
    record_.announce = [](const std::string& message) { say(message); };

    const std::string target = pids_   ? "pid " + *pids_
                               : tids_ ? "tid " + *tids_
                               : cpus_ ? "CPU " + *cpus_
                                       : "all CPUs";
    TopSession(record_, {target, grouping_.value(), limit_ == 0 ? SIZE_MAX : limit_,
                         static_cast<uint64_t>(interval_ * 1e9)})
        .run();
    return 0;
  }

 private:
  recorder::RecordOptions record_;
  GroupingOption grouping_;
  std::optional<std::string> pids_, tids_, cpus_, frequency_;
  double interval_ = 1;
  std::optional<double> duration_;
  uint64_t limit_ = 0;
};

const Registration<TopCommand> top_registration{
    {90, "top", "Watch the hot functions of a process or the machine, live",
     "scorch top -p 1234\nscorch top -a --by process\nscorch top -p 1234 --duration 10 > top.txt"}};

}  // namespace
}  // namespace scorch::cli
