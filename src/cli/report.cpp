#include "scorch/views/report.h"

#include <unistd.h>

#include "reader_options.h"
#include "row_options.h"
#include "scorch/analysis/names.h"

namespace scorch::cli {
namespace {

class ReportCommand final : public Command {
 public:
  void declare(Options& options) override {
    options.insert(options.end(),
                   {
                       grouping_.option(),
                       {"--tree", &tree_, "", "Show the call tree, from the outermost callers down"},
                       {"--inverted,--reverse", &inverted_, "",
                        "Show the call tree from the hot functions up to their callers"},
                       {"--callers", &callers_, "NAME", "Show who calls this function, and what it calls"},
                       {"-j,--json", &json_, "", "Write JSON"},
                   });
    rows_.declare(options, "Leave out rows with a smaller share (default: 0.5 in a tree, else 0)");
    reader_.declare(options);
  }

  int run() override {
    ReportOptions options{.tree = tree_ || inverted_, .inverted = inverted_};
    options.by = grouping_.value();
    if (int{options.tree} + int{callers_.has_value()} + int{options.by != Grouping::Function} > 1) {
      throw UsageError("--by, --tree and --callers are different views: choose one");
    }
    const Screen screen = json_ ? Screen{} : Screen::of(STDOUT_FILENO);
    options.limit = rows_.limit(options.tree ? Screen{} : screen);
    options.min_share = rows_.min_share(options.tree ? 0.5 : 0);

    const Selection selection = reader_.read();
    if (callers_) options.neighbours = find_function(selection.profile, *callers_);
    Output out = Output::to_path("-");
    if (json_) {
      write_report_json(selection, options, out);
    } else {
      write_report(selection, options, screen, out);
    }
    out.commit();
    return 0;
  }

 private:
  ReaderOptions reader_;
  RowOptions rows_;
  GroupingOption grouping_;
  std::optional<std::string> callers_;
  bool tree_ = false, inverted_ = false, json_ = false;
};

const Registration<ReportCommand> report_registration{
    {30, "report", "Show where the time went, as a table or a tree",
     "scorch report\nscorch report --by line -n 10\nscorch report --tree --min-percent 2\nscorch report "
     "--callers malloc\nscorch report -i perf.data --json"}};

}  // namespace
}  // namespace scorch::cli
