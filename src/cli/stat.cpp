#include <fcntl.h>

#include <algorithm>
#include <csignal>

#include "command.h"
#include "scorch/base/clock.h"
#include "scorch/base/paths.h"
#include "scorch/base/text.h"
#include "scorch/metrics/stat_session.h"
#include "scorch/perf/open.h"
#include "scorch/perf/targets.h"
#include "scorch/recorder/diagnosis.h"
#include "scorch/recorder/workload.h"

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
    try {
      count(session, printer);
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
    return status_;
  }

 private:
  using Format = metrics::StatStyle::Format;
  static constexpr uint64_t kNsPerMs = 1'000'000;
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
    std::string words;
    for (const std::string& word : program) words += (words.empty() ? "" : " ") + word;
    return "'" + words + "'";
  }

  // Intervals must reach the file as they pass, so they cannot wait for a rename.
  Output open_output(UniqueFd& stream) const {
    if (!output_) return {STDERR_FILENO, "standard error"};
    if (output_ == "-" || (!append_ && !interval_ms_)) return Output::to_path(*output_);
    const std::string path = follow_trusted_symlinks(*output_);
    const int flags = names_a_descriptor(path) ? 0 : O_NOFOLLOW | (append_ ? 0 : O_TRUNC);
    stream.reset(::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | flags, 0666));
    if (!stream) fail("cannot write {}: {}\nchoose another path with -o", *output_, errno_text(errno));
    return {stream.get(), *output_};
  }

  // A command still has its rusage when every event is refused, but CPUs and other tasks have nothing.
  void require_access(const metrics::StatSession& session) const {
    if (target_.from_exec) return;
    perf_event_attr attr{};
    attr.type = PERF_TYPE_SOFTWARE;
    attr.config = PERF_COUNT_SW_DUMMY;
    attr.disabled = attr.exclude_kernel = attr.exclude_hv = 1;
    std::vector<pid_t> tasks = target_.processes;
    tasks.insert(tasks.end(), target_.threads.begin(), target_.threads.end());
    if (tasks.empty()) tasks.push_back(-1);
    for (const pid_t task : tasks) {
      if (perf::open_event(attr, task, task == -1 ? target_.cpus[0] : -1) || errno == ESRCH) continue;
      const int error = errno;
      throw Error(recorder::explain({error, session.counters()[0].event.name, task}));
    }
  }

  void count(metrics::StatSession& session, metrics::StatPrinter& printer) {
    recorder::Workload workload{program, target_.processes,
                                target_.from_exec ? std::vector<pid_t>{} : target_.threads};
    for (uint64_t run = 0; repeat_ == 0 || run < repeat_; ++run) {
      if (run > 0) workload.hold_again(program);
      if (target_.from_exec) target_.threads = {workload.child()->pid()};
      session.open(target_);
      if (run == 0) require_access(session);
      if (program.empty() && target_.is_cpu_wide() && !timeout_ms_ && ::isatty(STDERR_FILENO) == 1)
        say("counting the whole system: press Ctrl-C to stop");
      session.start();
      workload.start();
      const recorder::Wake wake = await_end(workload, session, printer);
      session.stop();
      const std::optional<recorder::ChildExit> exit = workload.finish();
      const std::optional<rusage> usage = exit ? std::optional{exit->usage} : std::nullopt;
      const bool interrupted = wake == recorder::Wake::Interrupted;
      if (interval_ms_) {
        printer.print_interval(session.interval(usage));
      } else if (!interrupted || run == 0) {
        session.end_run(usage);  // a run cut short would drag down the others' mean
      }
      // A command that scorch itself ended, because the time was up or the tasks were gone, did not fail.
      if (exit && exit->status != 0 && (interrupted || ended_by_itself_)) status_ = exit->status;
      if (interrupted || (exit && exit->signal == SIGINT) ||
          (exit && !ended_by_itself_ && wake == recorder::Wake::Ended))
        break;
    }
  }

  recorder::Wake await_end(recorder::Workload& workload, metrics::StatSession& session,
                           metrics::StatPrinter& printer) {
    const auto after = [](uint64_t from_ns, std::optional<uint64_t> ms) {
      return ms ? from_ns + *ms * kNsPerMs : recorder::Workload::kForever;
    };
    const uint64_t end_ns = after(now_ns(), timeout_ms_);
    for (uint64_t tick_ns = after(now_ns(), interval_ms_);;) {
      const recorder::Wake wake = workload.wait(std::min(tick_ns, end_ns));
      if (wake != recorder::Wake::Deadline || now_ns() >= end_ns) {
        ended_by_itself_ = workload.child() && workload.child()->exit();
        return wake;
      }
      printer.print_interval(session.interval(std::nullopt));
      while (tick_ns <= now_ns()) tick_ns = after(tick_ns, interval_ms_);
    }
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
  bool ended_by_itself_ = false;
  int status_ = 0;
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
