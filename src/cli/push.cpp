#include "command.h"
#include "resolve_file.h"
#include "scorch/base/text.h"
#include "scorch/pipeline/pushing.h"
#include "scorch/profile/quality.h"

namespace scorch::cli {
namespace {

class PushCommand final : public Command {
 public:
  void declare(Options& options) override {
    options = {
        {"-i,--input", &input_, "FILE", "A profile of any kind; - is standard input (default: scorch.data)"},
        {"--to", &url_, "URL", "The store, as clickhouse://HOST:HTTP_PORT/DATABASE", {}, true},
        {"--label", &labels_, "KEY=VALUE", "Store it under this label too"},
    };
    declare_binary_search(options, resolve_.symfs, resolve_.debuginfod);
  }

  int run() override {
    const store::Address store = store::parse_destination(url_);
    const std::vector<Label> labels = store::parse_new_labels(labels_);
    if (store::is_url(input_)) throw UsageError("push sends a file, and -i names a store");
    Loaded loaded = load_showing_progress(input_, resolve_);
    for (const std::string& warning : loaded.warnings) say(warning);
    const std::string quality = quality_line(measure_quality(loaded.profile));
    pipeline::push_file(std::move(loaded.profile), input_, labels, store, say);
    say(formatted("pushed {}\nnext: scorch report -i {}", quality, store.text()));
    return 0;
  }

 private:
  std::string input_ = kDefaultFile;
  std::string url_;
  std::vector<std::string> labels_;
  ResolveOptions resolve_;
};

const Registration<PushCommand> kPush{{72, "push", "Send a profile to a ClickHouse store",
                                       "scorch push --to clickhouse://db:8123/profiles --label service=web\n"
                                       "scorch push -i perf.data --to clickhouses://db:8443/profiles"}};

}  // namespace
}  // namespace scorch::cli
