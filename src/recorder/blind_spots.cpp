#include "blind_spots.h"

#include <absl/strings/str_join.h>

#include <algorithm>

#include "proc.h"
#include "scorch/base/clock.h"
#include "scorch/base/text.h"
#include "scorch/capture/clocks.h"
#include "scorch/recorder/diagnosis.h"

namespace scorch::recorder {
namespace {

constexpr double kShareWorthANote = 0.1;

double total_named(const std::vector<Total>& totals, std::string_view name) {
  for (const Total& total : totals) {
    if (total.name == name) return static_cast<double>(total.value);
  }
  return 0;
}

double ratio(uint64_t part, uint64_t whole) { return static_cast<double>(part) / static_cast<double>(whole); }

std::string kernel_remedy() { return privilege_remedy(kParanoidKernelMode, Privileges::of_this_process()); }

}  // namespace

BlindSpots::BlindSpots(const SamplingSummary& summary, RecordOptions options)
    : summary_(summary), clock_(summary.events.size()), options_(std::move(options)) {
  if (const auto clocks = capture::accounted_clocks(summary.events); !clocks.empty()) clock_ = clocks.front();
}

void BlindSpots::observe(const capture::Record& record) {
  if (const auto* sample = std::get_if<capture::Sample>(&record)) {
    counts_.samples += !sample->blocking;
    if (sample->event == clock_) counts_.sampled_ns += sample->period;
  } else if (std::holds_alternative<capture::Wait>(record) ||
             std::holds_alternative<capture::Switch>(record)) {
    counts_.waits += options_.off_cpu;
  } else if (const auto* time = std::get_if<capture::CpuTime>(&record)) {
    counts_.used_ns += time->used_ns;
  } else if (const auto* total = std::get_if<capture::CpuTotal>(&record)) {
    counts_.total_ns += total->used_ns;
  } else if (const auto* lost = std::get_if<capture::Lost>(&record)) {
    counts_.lost += lost->records;
  } else if (const auto* throttled = std::get_if<capture::Throttled>(&record)) {
    counts_.throttled_ns += throttled->duration_ns;
  } else if (const auto* exit = std::get_if<capture::Exit>(&record)) {
    ++counts_.exits;
    children_.erase(exit->task.tid);
  } else if (const auto* fork = std::get_if<capture::Fork>(&record)) {
    if (fork->task.pid != fork->parent.pid && !options_.is_attached() && !options_.is_cpu_wide())
      children_.insert(fork->task.pid);
  }
}

std::vector<std::string> BlindSpots::take_notes(const std::vector<Total>& totals) {
  Counts counts = std::exchange(counts_, {});
  counts.used_ns = std::max(counts.used_ns, counts.total_ns);
  const double system_ns = total_named(totals, "system-time");
  const double system_share = system_ns / std::max(system_ns + total_named(totals, "user-time"), 1.0);
  std::vector<std::string> notes;
  if (std::string note = explain_survivors(counts); !note.empty()) {
    notes.push_back(std::move(note));
  } else if (counts.samples == 0 && counts.waits == 0 && counts.lost == 0) {
    notes.push_back(explain_no_samples(totals));
  }
  has_sampled_ = !paused_;
  if (counts.lost != 0) {
    constexpr uint32_t kSmallCopyBytes = 8192;
    const bool copies_much = !options_.frame_pointers && options_.stack_bytes > kSmallCopyBytes;
    notes.push_back(formatted(
        "{} records were lost because a ring was full\n"
        "sample less often (-F, -c), or enlarge the rings (-m){}",
        grouped_digits(counts.lost), copies_much ? ", or copy less stack (--call-graph dwarf,8192)" : ""));
  }
  if (counts.throttled_ns != 0) {
    notes.push_back(formatted("the kernel throttled sampling for {}\nsample less often (-F, -c)",
                              duration_text(static_cast<double>(counts.throttled_ns))));
  }
  if (counts.used_ns != 0) {
    if (std::string note = explain_unsampled(counts, system_share); !note.empty())
      notes.push_back(std::move(note));
  } else if (summary_.kernel_hidden && system_share > kShareWorthANote) {
    notes.push_back(formatted("{:.0f}% of the CPU time was system time, which this user may not sample\n{}",
                              100 * system_share, kernel_remedy()));
  }
  return notes;
}

// As when a server turns itself into a daemon.
std::string BlindSpots::explain_survivors(const Counts& counts) const {
  if (!command_ended_ || children_.empty()) return {};
  constexpr size_t kMostNamed = 8;
  std::vector<int32_t> running;
  for (const int32_t pid : children_) {
    if (const auto stat = read_task_stat(pid, pid); stat && !stat->is_dead() && running.size() < kMostNamed)
      running.push_back(pid);
  }
  // A daemon's second fork may come after the recording, and leaves no process that we know.
  if (running.empty() && (counts.samples != 0 || counts.lost != 0)) return {};
  return formatted(
      "{}the command ended before processes that it started, and sampling ended with it\n"
      "keep the program in the foreground, or attach: scorch record -p {}",
      counts.samples == 0 ? "no samples: " : "", running.empty() ? "PID" : absl::StrJoin(running, ","));
}

std::string BlindSpots::explain_no_samples(const std::vector<Total>& totals) const {
  if (!has_sampled_) {
    return options_.delay_ns != 0 ? "no samples: sampling had not begun, or was paused\ngive a shorter -D"
                                  : "no samples: sampling was paused\nsend scorch SIGUSR2 to start it";
  }
  const capture::EventInfo& event = summary_.events.front();
  if (event.period == 1) return formatted("no samples: {} never occurred", event.name);
  const std::string rate = event.period != 0 ? formatted("once in {}", grouped_digits(event.period))
                                             : formatted("at {} Hz", event.frequency_hz);
  const bool could_add_waits =
      !options_.off_cpu && (options_.events.empty() || clock_ < summary_.events.size());
  return formatted(
      "no samples: {} of CPU time gave too little {} to sample {}\n"
      "run it for longer or sample more often (-F, -c){}",
      duration_text(total_named(totals, "task-clock")), event.name, rate,
      could_add_waits ? "; for a program that waits, use --off-cpu" : "");
}

std::string BlindSpots::explain_unsampled(const Counts& counts, double system_share) const {
  const capture::EventInfo& clock = summary_.events.at(clock_);
  const uint64_t period_ns = clock.period != 0 ? clock.period : kNsPerSecond / clock.frequency_hz;
  const uint64_t unsampled_ns = counts.used_ns - std::min(counts.sampled_ns, counts.used_ns);
  const double share = ratio(unsampled_ns, counts.used_ns);
  if (share < kShareWorthANote || unsampled_ns < 4 * period_ns) return {};

  std::string causes, remedies;
  const auto add = [&](const std::string& cause, const std::string& remedy) {
    causes += (causes.empty() ? ": " : ", and ") + cause;
    remedies += "\n" + remedy;
  };
  if (summary_.kernel_hidden && system_share > share / 4)
    add("this user may not sample system time, spent in the kernel", "to see the kernel, " + kernel_remedy());
  // A thread's clock starts afresh, so the last part of a period is missed at each exit.
  if (counts.exits != 0 && counts.exits * period_ns > unsampled_ns / 4) {
    constexpr uint64_t kSamplesALife = 10, kHighestAdviceHz = 20'000;
    const uint64_t life_ns = std::max<uint64_t>(counts.used_ns / counts.exits, 1);
    const uint64_t wanted_hz = std::max(kSamplesALife * kNsPerSecond / life_ns, 2 * kNsPerSecond / period_ns);
    const uint64_t advised_hz = std::min((wanted_hz / 1000 + 1) * 1000, kHighestAdviceHz) - 1;
    add(formatted("{} short-lived threads or processes ended between samples", grouped_digits(counts.exits)),
        formatted("to see short-lived ones, {}as root sample whole CPUs with -a",
                  advised_hz > kNsPerSecond / period_ns
                      ? formatted("raise the rate with -F {}, or ", advised_hz)
                      : ""));
  }
  if (causes.empty() && counts.lost == 0 && counts.throttled_ns == 0)
    causes = formatted(": {}", summary_.usual_gap);
  return formatted("{:.0f}% of the CPU time is [unsampled]{}{}", 100 * share, causes, remedies);
}

}  // namespace scorch::recorder
