#include "report_content.h"

#include <algorithm>
#include <utility>

#include "scorch/base/parallel.h"
#include "text_table.h"

namespace scorch {
namespace {

// The number dropped.
size_t trim_rows(std::vector<HotRow>& rows, uint64_t HotRow::*weight, uint64_t whole,
                 const ReportOptions& options) {
  const size_t all = rows.size();
  std::erase_if(rows, [&](const HotRow& row) { return share_of(row.*weight, whole) < options.min_share; });
  rows.resize(std::min(rows.size(), options.limit));
  return all - rows.size();
}

// Keeps the `limit` heaviest nodes. A parent is no lighter than its child and comes first, so is kept with
// it.
CallTree heaviest_first(const CallTree& tree, size_t limit) {
  std::vector<uint32_t> order;
  for (uint32_t node = 1; node < tree.size(); ++node) order.push_back(node);
  std::stable_sort(order.begin(), order.end(),
                   [&](uint32_t a, uint32_t b) { return tree[a].total > tree[b].total; });
  order.resize(std::min(order.size(), limit));

  std::vector<uint32_t> first_child(tree.size()), sibling(tree.size());
  for (auto node = order.rbegin(); node != order.rend(); ++node) {
    sibling[*node] = std::exchange(first_child[tree[*node].parent], *node);
  }
  CallTree shown;
  for (std::vector<uint32_t> next{first_child[0]}; !next.empty();) {
    const uint32_t node = next.back();
    next.pop_back();
    if (node == 0) continue;
    shown.push_back(tree[node]);
    next.insert(next.end(), {sibling[node], first_child[node]});
  }
  return shown;
}

}  // namespace

ReportContent gather_report(const Selection& selection, const ReportOptions& options, bool always_rows) {
  const Profile& profile = selection.profile;
  const uint64_t whole = selection.kept.weight;
  ReportContent content;
  const auto gather_view = [&] {
    const bool is_table = !options.tree && !options.neighbours && !options.waits;
    if (options.waits) content.waits = find_waits(profile, selection.event);
    if (is_table || always_rows) content.rows = hot_rows(profile, selection.event, options.by);
    if (is_table) content.left_out = trim_rows(content.rows, &HotRow::self, whole, options);
    if (options.neighbours) {
      content.neighbours = find_neighbours(profile, selection.event, *options.neighbours);
      content.left_out = trim_rows(content.neighbours->callers, &HotRow::total, whole, options) +
                         trim_rows(content.neighbours->callees, &HotRow::total, whole, options);
    }
    if (options.tree) {
      const CallTree tree = build_call_tree(profile, selection.event,
                                            {.reversed = options.inverted, .min_share = options.min_share});
      content.tree = heaviest_first(tree, options.limit);
      content.left_out = tree.size() - 1 - content.tree.size();
    }
  };
  parallel_for(2, [&](size_t job) {
    if (job == 0) return gather_view();
    content.quality = measure_quality(profile, selection.event);
    content.problems = find_problems(profile, selection.event);
  });
  return content;
}

}  // namespace scorch
