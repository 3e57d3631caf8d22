#include <fcntl.h>

#include <algorithm>
#include <cstring>

#include "output_checks.h"
#include "page_options.h"
#include "record_options.h"
#include "resolve_file.h"
#include "scorch/analysis/presentation.h"
#include "scorch/base/files.h"
#include "scorch/base/heap.h"
#include "scorch/base/shell_word.h"
#include "scorch/base/text.h"
#include "scorch/exporters/flame_graph.h"
#include "scorch/metrics/definitions.h"
#include "scorch/pipeline/pushing.h"
#include "scorch/pipeline/rotated_files.h"
#include "scorch/pipeline/single_file.h"
#include "scorch/views/report.h"

namespace scorch::cli {
namespace {

// While it exists, what is written to standard output goes to standard error, as does a command forked
// meanwhile.
class StdoutDiversion {
 public:
  StdoutDiversion() : original_(::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)) {
    ::dup2(STDERR_FILENO, STDOUT_FILENO);
  }
  ~StdoutDiversion() { ::dup2(original_.get(), STDOUT_FILENO); }

 private:
  UniqueFd original_;
};

class Record final : public Command {
 public:
  void declare(Options& options) override {
    sampling_.declare(options);
    options.insert(
        options.end(),
        {{"--heap", &heap_, "",
          "Also sample the command's allocations: who allocates, what leaks, and the peak"},
         {"--heap-interval", &heap_interval_, "BYTES",
          "With --heap, the mean bytes between samples (default: 4K, and more where allocation is heavy)"},
         {"-o,--output", &chosen_output_, "FILE",
          "Where the profile goes; the previous one becomes FILE.old (default: scorch.data)"},
         {"--raw", &raw_, "", "Leave the capture as it is, for scorch resolve"},
         {"--flame", &flame_, "FILE", "Also draw the flame graph there; a name in .html gives the explorer"},
         {"--rotate", &rotate_, "SECONDS", "Write a profile this often, as FILE.000001 and so on"},
         {"--keep", &keep_, "N", "With --rotate, delete all but the newest N profiles"},
         {"--push", &push_, "URL", "Also send it to a store; with --rotate, only there unless -o is given"},
         {"--label", &labels_, "KEY=VALUE", "Give the profile this label, by which a store finds it"},
         {"-q,--quiet", &quiet_, "", "Print only errors and warnings"}});
    declare_unwinder(options, unwinder_);
    declare_binary_search(options, resolve_.symfs, resolve_.debuginfod);
  }

  int run() override {
    output_ = chosen_output_.value_or(kDefaultFile);
    check_usage();
    std::vector<Label> labels = store::parse_new_labels(labels_);
    const auto store = push_ ? std::optional(store::parse_destination(*push_)) : std::nullopt;
    resolve_.unwinder = unwinder_named(unwinder_);
    recorder::RecordOptions options = sampling_.parse(program);
    options.heap = heap_;
    if (heap_interval_) options.heap_interval = parse_heap_interval(*heap_interval_);
    metrics::Definitions definitions;
    options.model_events = &definitions;
    options.announce = [this](const std::string& note) { say(announced_.emplace_back(note)); };
    std::optional<pipeline::OutputLock> lock;
    if (writes_files()) lock.emplace(output_);
    // Fails now, not after the run, if the picture could not be written.
    if (flame_ && !pipeline::CaptureFile::is_stream(*flame_)) Output::to_path(*flame_);

    std::optional<StdoutDiversion> diversion;
    if (output_ == "-" || flame_ == "-") diversion.emplace();
    pipeline::Pipeline source(std::move(options), resolve_);
    diversion.reset();
    resolve_.pinned = &source.pinned_files();
    source.set_labels(std::move(labels));
    // Its thread starts only now, since the command is forked from a process that has no other.
    if (store) pusher_.emplace(*store, /*holds_captures=*/!writes_files(), say);
    try {
      rotate_ ? record_slices(source) : record_whole(source);
    } catch (const recorder::ExecError& error) {
      say(error.what());
      return error.status;
    }
    return exit_status();
  }

 private:
  void check_usage() const {
    if (output_.empty() || flame_ == "") throw UsageError("-o and --flame need a file name");
    if (push_ && raw_)
      throw UsageError("--push cannot go with --raw\nsend the capture afterwards with: scorch push");
    if (heap_interval_ && !heap_) throw UsageError("--heap-interval needs --heap");
    if (heap_ && rotate_)
      throw UsageError(
          "--heap follows each allocation to the end of the run, so it cannot be cut into slices\nlimit the "
          "run with --duration");
    if (keep_ && !rotate_) throw UsageError("--keep needs --rotate");
    if (keep_ == 0U) throw UsageError("--keep takes a number of profiles, at least 1");
    if (rotate_) slice_ns();
    if (rotate_ && pipeline::CaptureFile::is_stream(output_))
      throw UsageError("--rotate needs -o to name a file");
    if (flame_ && (rotate_ || raw_))
      throw UsageError(
          "--flame cannot go with --raw or --rotate\ndraw it afterwards with: scorch flame -i FILE");
    if (flame_ && pipeline::is_same_place(*flame_, output_))
      throw UsageError("-o and --flame name the same file");
    if (flame_) check_picture_output({}, *flame_);
  }

  bool writes_files() const { return !push_ || !rotate_ || chosen_output_ || keep_; }

  uint64_t slice_ns() const { return seconds_to_ns("--rotate", *rotate_, 0.1); }

  void record_to(pipeline::Pipeline& source, pipeline::Outlet& outlet) {
    result_ = source.run(outlet, {.started = [this] {
                           if (program.empty() && !quiet_) say("recording; Ctrl-C ends it");
                         }});
  }

  void record_slices(pipeline::Pipeline& source) {
    // A slice that has its file is then sure to reach the store.
    std::vector<pipeline::SliceDestination*> destinations;
    std::optional<pipeline::RotatedFiles> files;
    if (pusher_) destinations.push_back(&*pusher_);
    if (writes_files())
      destinations.push_back(
          &files.emplace(pipeline::RotatedFiles::Settings{output_, keep_.value_or(0), raw_, quiet_}, say));
    resolve_.saves_memory = true;
    pipeline::Slicer slicer({slice_ns(), raw_ ? std::nullopt : std::optional(resolve_)}, destinations);
    record_to(source, slicer);
    slicer.finish();
    const bool is_pushed = pusher_ && pusher_->finish();
    if (!quiet_ && (files || is_pushed))
      say(formatted("next: scorch report{}", input_flag(files ? files->newest() : *push_)));
  }

  void record_whole(pipeline::Pipeline& source) {
    pipeline::SingleFile file(output_, raw_, say);
    record_to(source, file);
    if (raw_) {
      const uint64_t bytes = file.finish_raw();
      if (!quiet_)
        say(formatted("wrote a capture of {} to {}\nnext: scorch resolve{}", size_text(bytes), output_,
                      input_flag(output_)));
      return;
    }
    prepare_heap_for_bulk_work();
    Loaded loaded = file.finish([this](const std::string& path) {
      return quiet_ ? load_profile(path, {resolve_}) : load_showing_progress(path, resolve_);
    });
    output_ = file.name();
    if (pusher_) pusher_->add(loaded.profile);
    const bool wants_page = flame_ && names_a_page(*flame_);
    if (wants_page) write_page_of(loaded.profile, output_, *flame_);
    if (flame_ || !quiet_) loaded.profile = as_shown(std::move(loaded.profile));
    if (flame_ && !wants_page) draw(loaded.profile);
    if (!quiet_) summarise(std::move(loaded.profile));
    if (pusher_ && pusher_->finish() && !quiet_) say("pushed it to " + *push_);
  }

  void draw(const Profile& profile) const {
    Output out = Output::to_path(*flame_);
    write_flame_graph(profile, first_event_with_samples(sum_events(profile)), {}, out);
    out.commit();
  }

  void summarise(Profile profile) const {
    Output out;
    std::vector<std::string> notes = std::exchange(profile.info.notes, {});
    write_summary(profile, Screen::of(STDERR_FILENO), out);
    // The terminal may have hung up, which must not change the exit status.
    write_all(STDERR_FILENO, out.text());
    for (const std::string& note : notes) {
      if (std::count(announced_.begin(), announced_.end(), note) == 0) say(note);
    }
    if (pipeline::CaptureFile::is_stream(output_)) return;
    if (heap_)
      return say(formatted(
          "wrote {}; next: scorch flame{} --event alloc-bytes -o heap.svg, or with live-bytes or peak-bytes",
          output_, input_flag(output_)));
    say(flame_
            ? formatted("wrote {} and {}; open the picture in a browser, or: scorch report{}", output_,
                        *flame_, input_flag(output_))
            : formatted("wrote {0}; next: scorch view{1}, scorch flame{1} -o flame.svg, or scorch report{1}",
                        output_, input_flag(output_)));
  }

  static std::string input_flag(const std::string& path) {
    return path == kDefaultFile ? "" : " -i " + shell_word(path);
  }

  int exit_status() const {
    if (program.empty()) return 0;
    if (!result_.exit) {
      say(formatted("{} did not end on SIGTERM, and is left running", program[0]));
      return 0;
    }
    if (result_.cut_short) return 0;
    if (const int signal = result_.exit->signal; signal != 0 && !quiet_)
      say(formatted("{} was ended by signal {} ({})", program[0], signal, ::strsignal(signal)));
    return result_.exit->status;
  }

  SamplingFlags sampling_;
  ResolveOptions resolve_;
  std::string unwinder_ = "rules";
  std::optional<std::string> chosen_output_, push_;
  std::vector<std::string> labels_;
  std::optional<std::string> flame_;
  std::optional<double> rotate_;
  std::optional<uint64_t> keep_;
  std::optional<std::string> heap_interval_;
  bool heap_ = false;
  bool raw_ = false;
  bool quiet_ = false;

  std::string output_;
  std::optional<pipeline::Pusher> pusher_;
  std::vector<std::string> announced_;
  recorder::RecordResult result_;
};

const Registration<Record> kRecord{{10, "record", "Sample a command, running processes or the whole machine",
                                    "scorch record -- ./app\n"
                                    "scorch record -F 99 --flame flame.svg -- ./app\n"
                                    "scorch record -p 1234 --duration 30\n"
                                    "scorch record --off-cpu -- ./app\n"
                                    "scorch record -a --rotate 60 --keep 10 -o host.data",
                                    true}};

}  // namespace
}  // namespace scorch::cli
