#include "scorch/views/report.h"

#include <unistd.h>

#include "reader_options.h"
#include "row_options.h"
#include "scorch/analysis/names.h"
#include "scorch/analysis/waits.h"

namespace scorch::cli {
namespace {

class ReportCommand final : public Command {
 public:
  void declare(Options& options) override {
    options.insert(
        options.end(),
        {
            grouping_.option(),
            {"--tree", &tree_, "", "Show the call tree, from the outermost callers down"},
            {"--inverted,--reverse", &inverted_, "",
             "Show the call tree from the hot functions up to their callers"},
            {"--callers", &callers_, "NAME", "Show who calls this function, and what it calls"},
            {"--waits", &waits_, "", "Show where threads waited, for what, and who ended the waits"},
            {"-j,--json", &json_, "", "Write JSON"},
        });
    rows_.declare(options,
                  "Leave out rows with a smaller share (default: 0.5 in a tree or among waits, else 0)");
    reader_.declare(options);
  }

  int run() override {
    ReportOptions options{.tree = tree_ || inverted_, .inverted = inverted_, .waits = waits_};
    options.by = grouping_.value();
    if (int{options.tree} + int{waits_} + int{callers_.has_value()} + int{options.by != Grouping::Function} >
        1) {
      throw UsageError("--by, --tree, --callers and --waits are different views: choose one");
    }
    const Screen screen = json_ ? Screen{} : Screen::of(STDOUT_FILENO);
    options.limit = rows_.limit(options.tree ? Screen{} : screen);
    options.min_share = rows_.min_share(options.tree || (waits_ && !json_) ? 0.5 : 0);

    if (waits_) reader_.prefer_waits();
    const Selection selection = reader_.read();
    if (waits_) check_for_waits(selection.profile, selection.event);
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
  bool tree_ = false, inverted_ = false, waits_ = false, json_ = false;
};

const Registration<ReportCommand> report_registration{
    {30, "report", "Show where the time went, as a table or a tree",
     "scorch report\nscorch report --by line -n 10\nscorch report --tree --min-percent 2\nscorch report "
     "--callers malloc\nscorch report --waits\nscorch report -i perf.data --json"}};

}  // namespace
}  // namespace scorch::cli
