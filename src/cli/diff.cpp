#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "output_checks.h"
#include "page_options.h"
#include "row_options.h"
#include "scorch/base/text.h"
#include "scorch/exporters/flame_graph.h"
#include "scorch/views/diff_report.h"

namespace scorch::cli {
namespace {

constexpr int kRegressionStatus = 3;

class DiffCommand final : public Command {
 public:
  void declare(Options& options) override {
    options.insert(
        options.end(),
        {
            {"BEFORE", &before_, "", "The earlier profile, of any kind", {}, true},
            {"AFTER", &after_, "", "The later one", {}, true},
            {"-o,--output", &picture_, "FILE",
             "Also draw a flame graph, red where time grew and blue where it shrank; a name in .html gives "
             "the explorer"},
            {"--normalize", &normalize_, "", "Compare shares of each profile's total, not amounts"},
            {"--fail-above", &fail_above_, "PERCENT",
             "Exit with 3 if the total, or a function's self time, grows by more than both its noise and "
             "this much of the earlier total"},
            {"-j,--json", &json_, "", "Write JSON, not a table"},
        });
    rows_.declare(options, "Leave out functions that changed by a smaller share of the earlier total");
    page_.declare(options);
    reader_.declare_filters(options);
  }

  int run() override {
    reader_.check_inputs({before_, after_});
    if (before_ == "-" && after_ == "-") throw UsageError("only one profile can come from standard input");
    if (picture_) check_picture_output({before_, after_}, *picture_);
    const bool wants_page = picture_ && names_a_page(*picture_);
    if (!wants_page) page_.refuse_source();
    auto [before, after] = reader_.read_to_compare(before_, after_);
    const Comparison comparison(std::move(before), std::move(after), normalize_);
    if (!reader_.names_an_event()) name_other_events(comparison.before());
    const std::vector<std::string> header = describe_comparison(comparison, before_, after_);
    const std::vector<DiffRow> rows = comparison.rows();
    std::optional<Verdict> verdict;
    if (fail_above_) verdict = judge(comparison, rows, *fail_above_);

    try {
      if (wants_page) {
        write_page(comparison);
      } else if (picture_) {
        Output out = Output::to_path(*picture_);
        write_diff_flame_graph(comparison.tree(), header, {}, out);
        out.commit();
      }
      if (picture_ != "-") print(comparison, header, rows, verdict);
    } catch (const ClosedPipe&) {
      // Under `| head` the verdict must still come.
    }
    if (verdict) say(describe_verdict(comparison, *verdict));
    return verdict && !verdict->regressions.empty() ? kRegressionStatus : 0;
  }

 private:
  void write_page(const Comparison& comparison) {
    page_.explorer.normalized = normalize_;
    // The table's filters have already hidden what they hide.
    page_.explorer.start["runtime"] = "yes";
    Output out = Output::to_path(*picture_);
    const PageOptions::Input inputs[] = {{comparison.before(), before_}, {comparison.after(), after_}};
    page_.write(inputs, reader_, out);
  }

  void print(const Comparison& comparison, const std::vector<std::string>& header, std::vector<DiffRow> rows,
             const std::optional<Verdict>& verdict) const {
    const Screen screen = json_ ? Screen{} : Screen::of(STDOUT_FILENO);
    const size_t all = rows.size();
    const double least = rows_.min_share() * comparison.total().before;
    std::erase_if(rows, [&](const DiffRow& row) {
      return std::max(std::abs(row.self.growth()), std::abs(row.total.growth())) < least;
    });
    rows.resize(std::min(rows.size(), rows_.limit(screen)));

    Output out = Output::to_path("-");
    if (json_) {
      write_diff_json(comparison, rows, verdict, out);
    } else {
      for (const std::string& line : header) out.print("{}\n", line);
      out.put('\n');
      write_diff_table(comparison, rows, screen, out);
      if (rows.size() < all)
        out.print("({} more: see --limit and --min-percent)\n", grouped_digits(all - rows.size()));
    }
    out.commit();
  }

  ReaderOptions reader_;
  RowOptions rows_;
  PageOptions page_;
  std::string before_, after_;
  std::optional<std::string> picture_;
  std::optional<double> fail_above_;
  bool normalize_ = false, json_ = false;
};

const Registration<DiffCommand> diff_registration{
    {60, "diff", "Compare two profiles: what grew and what shrank",
     "scorch diff before.data after.data\nscorch diff before.data after.data -o diff.svg\nscorch diff "
     "main.data branch.data --fail-above 10"}};

}  // namespace
}  // namespace scorch::cli
