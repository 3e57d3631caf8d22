#include <absl/strings/str_join.h>
#include <fcntl.h>

#include <algorithm>

#include "command.h"
#include "output_checks.h"
#include "scorch/base/paths.h"
#include "scorch/base/secrets.h"
#include "scorch/base/text.h"
#include "scorch/metrics/stat_session.h"
#include "scorch/perf/targets.h"
#include "scorch/recorder/diagnosis.h"
#include "scorch/recorder/workload.h"
#include "stat_runs.h"

namespace scorch::cli {
namespace {

class StatCommand : public Command {
 public:
  void declare(Options& options) override {
    options = {
        {"-e,--event", &request_.events, "EVENTS", "Events to count, with commas between; {a,b} is a group"},
        {"-M,--metrics", &request_.metrics, "METRICS",
         "Metrics or metric groups to show, with commas between"},
        {"--metric-only", &style_.metric_only, "", "Show only the metrics, on one line"},
        {"-d,--detailed", &request_.detailed, "",
         "Also count loads and misses of the first and last level caches"},
        {"-r,--repeat", &repeat_, "N",
         "Run the program N times and show means with their errors; 0 is until Ctrl-C"},
        {"-I,--interval-print", &interval_ms_, "MS",
         "Print the counts of each interval of this many milliseconds"},
        {"--timeout", &timeout_ms_, "MS", "Stop after this many milliseconds"},
        {"-p,--pid", &pids_, "PIDS", "Count these running processes, until they end"},
        {"-t,--tid", &tids_, "TIDS", "Count these running threads, until they end"},
        {"-a,--all-cpus", &all_cpus_, "", "Count the whole system, which is the default without a program"},
        {"-C,--cpu", &cpus_, "CPUS", "Count everything on these CPUs, such as 0,2-3"},
        {"-i,--no-inherit", &no_inherit_, "", "Leave out the threads and processes that the target starts"},
        {"-B,--big-num", &style_.grouped_digits, "", "Put commas between thousands, which is the default"},
        {"--no-big-num", &plain_digits_, "", "Put no commas between thousands"},
        {"-x,--field-separator", &separator_, "SEP",
         "Print columns with SEP between them, for programs to read"},
        {"-j,--json-output", &json_, "", "Print one JSON object a line"},
        {"-o,--output", &output_, "FILE", "Write the counts to FILE instead of standard error"},
        {"--append", &append_, "", "Add to the file of -o instead of replacing it"},
        {"--definitions", &definition_paths_, "PATH",
         "Load events and metrics from a JSON file or a folder of them"}};
  }

  int run() override {
    check_options();
    choose_target();
    metrics::Definitions definitions{definition_paths_};
    metrics::StatSession session{definitions, request_, target_};
    UniqueFd stream;
    Output out = open_output(stream);
    metrics::StatPrinter printer{out, style_};
    int status = 0;
    try {
      status = count_runs({program, target_, repeat_, interval_ms_, timeout_ms_}, session, printer);
    } catch (const recorder::ExecError& error) {
      say(error.what());
      return error.status;
    }
    try {
      if (!interval_ms_) printer.print_summary(session.summary(), subject());
      out.commit();
      print_notes(session);
    } catch (const ClosedPipe&) {
      // The exit status is still the command's.
    }
    return status;
  }

 private:
  using Format = metrics::StatStyle::Format;
  static constexpr uint64_t kLongestMs = uint64_t{1} << 40;

  void check_options() {
    const auto refuse_if = [](bool wrong, const char* message) {
      if (wrong) throw UsageError(formatted("{}\nsee: scorch stat --help", message));
    };
    refuse_if(json_ && separator_, "-x and -j are different formats: choose one");
    refuse_if(separator_ == "", "-x needs a separator, such as a comma");
    refuse_if(repeat_ != 1 && program.empty(), "-r needs a program to repeat");
    refuse_if(repeat_ != 1 && interval_ms_, "-r and -I cannot be combined");
    refuse_if(interval_ms_ == 0U || timeout_ms_ == 0U, "-I and --timeout take 1 millisecond or more");
    refuse_if(interval_ms_ > kLongestMs || timeout_ms_ > kLongestMs, "-I or --timeout is too long");
    refuse_if((pids_ || tids_) && (all_cpus_ || cpus_),
              "-p and -t count tasks, and -a and -C count CPUs: choose one");
    style_.format = json_ ? Format::Json : separator_ ? Format::Separated : Format::Text;
    style_.separator = separator_ == "\\t" ? "\t" : separator_.value_or("");
    style_.grouped_digits = !plain_digits_;
    request_.intervals = interval_ms_.has_value();
  }

  void choose_target() {
    if (pids_) target_.processes = perf::parse_id_list(*pids_);
    if (tids_) target_.threads = perf::parse_id_list(*tids_);
    target_.inherit = !no_inherit_;
    if (pids_ || tids_) return;
    if (all_cpus_ || cpus_ || program.empty()) {
      target_.cpus = cpus_ ? perf::parse_online_cpus(*cpus_) : perf::online_cpus();
    } else {
      target_.from_exec = true;
      target_.threads = {0};  // each run's process, once it exists
    }
  }

  std::string subject() const {
    if (pids_) return formatted("process id '{}'", *pids_);
    if (tids_) return formatted("thread id '{}'", *tids_);
    if (!target_.from_exec) return cpus_ ? formatted("'CPU(s) {}'", *cpus_) : "'system wide'";
    return formatted("'{}'", absl::StrJoin(without_secrets(program), " "));
  }

  // Intervals must reach the file as they pass, so they cannot wait for a rename.
  Output open_output(UniqueFd& stream) const {
    if (!output_) return {STDERR_FILENO, "standard error"};
    check_export_output({}, *output_);
    if (output_ == "-" || (!append_ && !interval_ms_)) return Output::to_path(*output_);
    const std::string path = follow_trusted_symlinks(*output_);
    const int flags = names_a_descriptor(path) ? 0 : O_NOFOLLOW | (append_ ? 0 : O_TRUNC);
    stream.reset(::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | flags, 0666));
    if (!stream) fail("cannot write {}: {}\nchoose another path with -o", *output_, errno_text(errno));
    return {stream.get(), *output_};
  }

  // Notes must not spoil a stream that a program reads: there, they are comments or nothing.
  void print_notes(const metrics::StatSession& session) const {
    const bool for_a_program = style_.format != Format::Text && !output_ && ::isatty(STDERR_FILENO) != 1;
    if (for_a_program && json_) return;
    Output errors{STDERR_FILENO, "standard error"};
    for (const std::string& note : session.notes())
      errors.print("{} {}\n", for_a_program ? "#" : "scorch:", printable(note));
    errors.commit();
    if (for_a_program) return;
    for (const counters::Counter& counter : session.counters()) {
      if (counter.event.is_clock() && counter.error != 0)
        return say(recorder::explain({counter.error, counter.event.name}));
    }
    if (std::any_of(
            session.counters().begin(), session.counters().end(),
            [](const counters::Counter& counter) { return counter.user_only && counter.is_supported(); })) {
      say("events marked :u leave out the kernel; to include it, " +
          recorder::privilege_remedy(recorder::kParanoidKernelMode, recorder::Privileges::of_this_process()));
    }
  }

  metrics::StatRequest request_;
  metrics::StatStyle style_;
  std::vector<std::string> definition_paths_;
  std::optional<std::string> pids_, tids_, cpus_, separator_, output_;
  std::optional<uint64_t> interval_ms_, timeout_ms_;
  uint64_t repeat_ = 1;
  bool all_cpus_ = false, no_inherit_ = false, plain_digits_ = false, json_ = false, append_ = false;

  counters::Target target_;
};

const Registration<StatCommand> kStatRegistration{
    {.rank = 80,
     .name = "stat",
     .summary = "Count events and metrics for a program, running tasks or CPUs",
     .examples = "scorch stat ./app\nscorch stat -r 5 -e task-clock,cycles,instructions -- ./app\n"
                 "scorch stat -I 1000 -p 1234\nscorch stat -M Summary --metric-only -a sleep 1",
     .measures_program = true}};

}  // namespace
}  // namespace scorch::cli
