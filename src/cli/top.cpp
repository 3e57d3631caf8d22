#include <unistd.h>

#include <algorithm>
#include <utility>

#include "reader_options.h"
#include "record_options.h"
#include "row_options.h"
#include "scorch/analysis/presentation.h"
#include "scorch/base/output.h"
#include "scorch/base/text.h"
#include "scorch/perf/targets.h"
#include "scorch/pipeline/recent_slices.h"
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
    bool runtime_frames;
  };

  TopSession(const recorder::RecordOptions& options, Settings settings)
      : settings_(std::move(settings)), source_(options) {}

  void run() {
    constexpr size_t kMostWaiting = 2;
    pipeline::Slicer slicer(
        {settings_.interval_ns, ResolveOptions{.pinned = &source_.pinned_files()}, kMostWaiting}, {&slices_});
    source_.run(slicer, {.started = [this] { start(); }, .tick = [this] { tick(); }});
    const bool was_live = live_.has_value();
    live_.reset();
    slicer.finish();
    std::vector<Profile> last = slices_.collect();
    Profile rest = std::move(last.back());
    last.pop_back();
    const bool changed = refresh(std::move(last));
    // The end of an interval is shown only where there is nothing better.
    if (shown_.samples.empty() && (!rest.samples.empty() || !has_refreshed_)) {
      shown_ = as_shown(std::move(rest), settings_.runtime_frames);
    } else if (!was_live && !changed) {
      return;
    }
    print();
  }

 private:
  void start() {
    if (!Screen::of(STDOUT_FILENO).is_terminal()) return;
    live_.emplace();
    live_->show(title() + "\nsampling...");
  }

  void tick() {
    bool changed = live_ && (read_keys() || (has_refreshed_ && live_->needs_redrawing()));
    changed |= refresh(slices_.collect());
    if (changed && live_)
      live_->show(top_text(shown_, title(), settings_.by, settings_.limit, Screen::of(STDOUT_FILENO)));
    if (changed && !live_) print();
  }

  // Returns whether what is shown has changed.
  bool refresh(std::vector<Profile> intervals) {
    if (intervals.empty()) return false;
    has_refreshed_ = true;
    if (!frozen_) shown_ = as_shown(std::move(intervals.back()), settings_.runtime_frames);
    return !frozen_;
  }

  bool read_keys() {
    constexpr std::string_view kGroupingKeys = "flmtp";  // in the order of Grouping
    bool changed = false;
    while (const std::optional<char> key = live_->next_key()) {
      if (*key == 'q') source_.stop();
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
  pipeline::Pipeline source_;
  pipeline::RecentSlices slices_;
  std::optional<LiveScreen> live_;
  Profile shown_;
  bool has_refreshed_ = false;
  bool frozen_ = false;
};

class TopCommand final : public Command {
 public:
  void declare(Options& options) override {
    options.insert(options.end(),
                   {
                       {"-p,--pid", &pids_, "PIDS", "Watch these processes and their descendants"},
                       {"--no-children", &no_children_, "",
                        "With -p, leave out the descendants that are already running"},
                       {"-t,--tid", &tids_, "TIDS", "Watch these threads"},
                       {"-a,--all-cpus", &record_.all_cpus, "", "Watch the whole machine (the default)"},
                       {"-C,--cpu", &cpus_, "CPUS", "Watch these CPUs, such as 0,2-3"},
                       {"-e,--event", &record_.events, "EVENT",
                        "The event to sample (default: cycles where they exist, else a clock)"},
                       {"-F,--freq", &frequency_, "HZ", "Samples a second, or max (default: 999)"},
                       {"--sampler", &sampler_, "NAME", kSamplerHelp},
                       {"-d,--delay", &interval_, "SECONDS", "The time between refreshes (default: 1)"},
                       {"--duration", &duration_, "SECONDS", "Stop after this long"},
                       {"-n,--limit", &limit_, "ROWS",
                        "Show at most this many rows (default: a screenful, or 20 in a pipe)"},
                       {"--runtime-frames", &runtime_frames_, "", kRuntimeFramesHelp},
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
    record_.children = !no_children_;
    record_.all_cpus = !pids_ && !tids_ && !cpus_;
    if (frequency_) record_.frequency_hz = parse_frequency(*frequency_);
    if (sampler_) record_.sampler = lower_case(*sampler_);
    if (duration_) record_.duration_ns = seconds_to_ns("--duration", *duration_, 0.001);
    record_.announce = [](const std::string& message) { say(message); };

    const std::string target = pids_   ? "pid " + *pids_
                               : tids_ ? "tid " + *tids_
                               : cpus_ ? "CPU " + *cpus_
                                       : "all CPUs";
    TopSession(record_, {target, grouping_.value(), limit_ == 0 ? SIZE_MAX : limit_,
                         static_cast<uint64_t>(interval_ * 1e9), runtime_frames_})
        .run();
    return 0;
  }

 private:
  recorder::RecordOptions record_;
  GroupingOption grouping_;
  bool runtime_frames_ = false;
  std::optional<std::string> pids_, tids_, cpus_, frequency_, sampler_;
  bool no_children_ = false;
  double interval_ = 1;
  std::optional<double> duration_;
  uint64_t limit_ = 0;
};

const Registration<TopCommand> top_registration{
    {90, "top", "Watch the hot functions of a process or the machine, live",
     "scorch top -p 1234\nscorch top -a --by process\nscorch top -p 1234 --duration 10 > top.txt"}};

}  // namespace
}  // namespace scorch::cli
