#include "command.h"
#include "output_checks.h"
#include "resolve_file.h"
#include "scorch/base/format.h"
#include "scorch/base/same_file.h"
#include "scorch/base/text.h"
#include "scorch/pipeline/single_file.h"
#include "scorch/profile/quality.h"

namespace scorch::cli {
namespace {

class ResolveCommand final : public Command {
 public:
  void declare(Options& options) override {
    options = {
        {"-i,--input", &input_, "FILE",
         "A capture, perf.data or text; - is standard input (default: scorch.data)"},
        {"-o,--output", &output_, "FILE",
         "Where the profile goes (default: in place of a capture, else scorch.data)"},
    };
    declare_unwinder(options, unwinder_);
    declare_binary_search(options, resolve_.symfs, resolve_.debuginfod);
  }

  int run() override {
    resolve_.unwinder = unwinder_named(unwinder_);
    const std::optional<InputKind> kind = binary_file_kind(input_);
    const bool is_ours = kind == InputKind::Capture || kind == InputKind::Profile;
    const std::string output = output_.value_or(is_ours ? input_ : kDefaultFile);
    if (!is_ours || !is_same_file(input_, output)) check_profile_output({input_}, output);

    const Loaded loaded = load_showing_progress(input_, resolve_);
    pipeline::save_resolved(loaded, input_, output, /*keep_previous=*/!output_ && !is_ours, say);
    if (loaded.kind == InputKind::Profile && is_same_file(input_, output)) {
      say(formatted("{} is already a profile", printable(input_)));
    } else {
      say(formatted("wrote {}: {}", output == "-" ? "the profile" : printable(output),
                    quality_line(measure_quality(loaded.profile))));
    }
    return 0;
  }

 private:
  std::string input_ = kDefaultFile;
  std::optional<std::string> output_;
  std::string unwinder_ = "rules";
  ResolveOptions resolve_;
};

const Registration<ResolveCommand> kResolve{
    {70, "resolve", "Turn a capture or perf.data into a self-contained profile",
     "scorch resolve\n"
     "scorch resolve -i scorch.data.raw -o scorch.data --symfs ./sysroot\n"
     "scorch resolve -i perf.data -o server.scorch"}};

}  // namespace
}  // namespace scorch::cli
