#include "listing.h"

#include <algorithm>

#include "scorch/profile/weight_text.h"

namespace scorch {

TextTable Listing::table(const char* place_title, const char* text_title) {
  return {{{"self%"}, {"self"}, {"total%"}, {place_title}}, text_title, TextTable::Last::Text};
}

TextTable::Row Listing::row(Cost cost, std::string place, std::string text) const {
  const auto share = [&](uint64_t weight) {
    return weight == 0 ? "" : share_text(share_of(weight, costs.whole.total));
  };
  return {.cells = {share(cost.self), cost.self == 0 ? "" : weight_cell(event, cost.self), share(cost.total),
                    std::move(place)},
          .name = std::move(text),
          .style = cost.total == 0 && cost.self == 0
                       ? Style::Dim
                       : heat(share_of(std::max(cost.self, cost.total), costs.whole.total))};
}

std::vector<bool> Listing::entries_to_show(const std::vector<Cost>& entries, size_t context) const {
  std::vector<bool> shown(entries.size(), true);
  for (size_t begin = 0, end = 0; begin < entries.size() && !options.whole; begin = end + 1) {
    for (end = begin; end < entries.size() && entries[end].total == 0;) ++end;
    if (end - begin <= 4 * context) continue;
    const size_t last = end == entries.size() ? end : end - context;
    for (size_t cold = begin == 0 ? 0 : begin + context; cold < last; ++cold) shown[cold] = false;
  }
  return shown;
}

}  // namespace scorch
