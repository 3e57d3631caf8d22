#include "scorch/analysis/gate.h"

#include <algorithm>

namespace scorch {

Verdict judge(const Comparison& comparison, std::span<const DiffRow> rows, double percent) {
  Verdict verdict{.percent = percent};
  const Change total = comparison.total();
  const double allowed = total.before * percent / 100;
  if (comparison.regresses(total, percent)) verdict.regressions.push_back({"the total", total});
  if (!comparison.normalized())
    verdict.least_in_total = std::max(allowed, comparison.least_visible_in_total());
  const DiffRow* hottest = nullptr;
  for (const DiffRow& row : rows) {
    if (comparison.regresses(row.self, percent)) verdict.regressions.push_back({row.name, row.self});
    if (hottest == nullptr || row.self.before > hottest->self.before) hottest = &row;
  }
  if (hottest != nullptr)
    verdict.least_in_function = std::max(allowed, comparison.least_visible_in(*hottest));
  return verdict;
}

}  // namespace scorch
