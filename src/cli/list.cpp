#include "command.h"
#include "scorch/base/text.h"
#include "scorch/metrics/listing.h"

namespace scorch::cli {
namespace {

class ListCommand : public Command {
 public:
  void declare(Options& options) override {
    options = {{"KIND", &kinds_, "",
                "hw, sw, cache, tracepoint, pmu, metric, metricgroup, or part of a name; all if absent"},
               {"--definitions", &definition_paths_, "PATH",
                "Load events and metrics from a JSON file or a folder of them"}};
  }

  int run() override {
    metrics::Definitions definitions{definition_paths_};
    Output out = Output::to_path("-");
    if (kinds_.empty()) kinds_.emplace_back();
    for (const std::string& kind : kinds_) {
      if (metrics::print_listing(out, definitions, kind)) continue;
      out.flush();
      if (lower_case(kind).starts_with("tracepoint")) {
        say(perf::kNoTracefs);
      } else if (lower_case(kind).starts_with("pmu")) {
        say(perf::kNoCorePmu);
      } else {
        throw UsageError(
            formatted("no event or metric has '{}' in its name\n"
                      "the kinds are hw, sw, cache, tracepoint, pmu, metric and metricgroup",
                      kind));
      }
    }
    out.commit();
    return 0;
  }

 private:
  std::vector<std::string> kinds_;
  std::vector<std::string> definition_paths_;
};

const Registration<ListCommand> kListRegistration{
    {.rank = 85,
     .name = "list",
     .summary = "List the events and metrics, and mark those that this machine cannot count",
     .examples = "scorch list\nscorch list metricgroup\nscorch list metric --definitions metrics.json"}};

}  // namespace
}  // namespace scorch::cli
