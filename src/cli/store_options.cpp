#include "store_options.h"

#include <algorithm>

#include "scorch/base/error.h"
#include "scorch/base/text.h"

namespace scorch::cli {

void StoreQueryFlags::declare(Options& options) {
  options.insert(
      options.end(),
      {{"--where", &where_, "KEY=VALUE", "From a store, read only slices with this label"},
       {"--since", &since_, "TIME", "From a store, read from this date and time, or age such as 1h"},
       {"--until", &until_, "TIME", "From a store, read up to this date and time, or age"}});
}

store::Query StoreQueryFlags::query() const {
  store::Query query{.where = store::parse_labels("--where", where_)};
  if (since_) query.since_unix_s = store::parse_time(*since_);
  if (until_) query.until_unix_s = store::parse_time(*until_);
  return query;
}

void StoreQueryFlags::check_inputs(const std::vector<std::string>& inputs) const {
  std::vector<store::Address> stores;
  for (const std::string& input : inputs) {
    if (!store::is_url(input)) continue;
    store::Address address = store::parse_url(input, query());
    if (std::find(stores.begin(), stores.end(), address) != stores.end())
      throw UsageError(
          "two inputs choose the same slices\ntell them apart as 'URL?KEY=VALUE', or as "
          "'URL?since=2h&until=1h'");
    stores.push_back(std::move(address));
  }
  if (stores.empty() && query() != store::Query{})
    throw UsageError(
        formatted("--where, --since and --until choose from a store, and {} is a file\n"
                  "filter a file with --comm and --time",
                  printable(inputs.front())));
}

}  // namespace scorch::cli
