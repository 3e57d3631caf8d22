#include "output_checks.h"
#include "reader_options.h"
#include "scorch/exporters/formats.h"

namespace scorch::cli {
namespace {

class ExportCommand : public Command {
 public:
  void declare(Options& options) override {
    options.push_back({"-f,--format",
                       &format_,
                       "FORMAT",
                       "The format to write",
                       {"folded", "speedscope", "pprof", "firefox", "perf-script"},
                       true});
    options.push_back(
        {"--mark-kinds", &mark_kinds_, "",
         "End folded names in _[k], _[i], _[j] or _[w] for kernel, inlined, JIT and waiting frames"});
    declare_files(options);
  }

  int run() override {
    if (mark_kinds_ && format_ != "folded") throw UsageError("--mark-kinds applies only to --format folded");
    check_export_output({reader_.input()}, output_);
    if (format_ == "pprof") reader_.keep_heap_events();
    Selection selection = reader_.read();
    Output out = Output::to_path(output_);
    if (format_ == "pprof" && out.is_terminal()) {
      throw UsageError("pprof is a binary format\nname a file with -o, or pipe it");
    }
    Profile& profile = selection.profile;
    if (weight_ == "samples") weigh_by_samples(profile, selection.event);
    if (format_ == "folded") write_folded(profile, selection.event, out, mark_kinds_);
    if (format_ == "speedscope") write_speedscope(profile, selection.event, out);
    if (format_ == "pprof") write_pprof(profile, selection.event, out);
    if (format_ == "firefox") write_firefox(profile, selection.event, out);
    if (format_ == "perf-script") write_perf_script(profile, selection.event, out);
    out.commit();
    return 0;
  }

 protected:
  void declare_files(Options& options) {
    options.push_back({"-o,--output", &output_, "FILE", "Where to write; - is standard output"});
    options.push_back({"--weight",
                       &weight_,
                       "KIND",
                       "What a sample weighs: its period (nanoseconds, for a clock), or 1",
                       {"period", "samples"}});
    reader_.declare(options);
  }

  std::string format_;

 private:
  ReaderOptions reader_;
  std::string output_ = "-";
  std::string weight_ = "period";
  bool mark_kinds_ = false;
};

class ScriptCommand : public ExportCommand {
 public:
  void declare(Options& options) override {
    format_ = "perf-script";
    declare_files(options);
  }
};

const Registration<ExportCommand> kExport({50, "export", "Write a profile in another tool's format",
                                           "scorch export --format speedscope -o app.speedscope.json\n"
                                           "scorch export --format pprof -o app.pb.gz\n"
                                           "scorch export -i perf.data --format folded --weight samples"});
const Registration<ScriptCommand> kScript({55, "script", "Print every sample as `perf script` does",
                                           "scorch script > out.txt\n"
                                           "scorch script --comm worker --time 2,3"});

}  // namespace
}  // namespace scorch::cli
