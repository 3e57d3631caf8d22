#include "locations.h"

namespace scorch {

Locations::~Locations() {
  for (unwind::Site* site : tagged_) site->tag = 0;
}

size_t Locations::Hash::operator()(const Location& location) const {
  return std::visit([]<class Kind>(const Kind& kind) { return absl::Hash<Kind>{}(kind); }, location);
}

LocationId Locations::intern(const Location& location) {
  const auto [entry, is_new] = ids_.try_emplace(location, static_cast<LocationId>(rows_.size()));
  if (is_new) rows_.push_back(location);
  return entry->second;
}

LocationId Locations::tag(unwind::Site& site) {
  const LocationId id = intern(location::InBinary{site.module, site.address});
  site.tag = static_cast<uint32_t>(id) + 1;
  tagged_.push_back(&site);
  return id;
}

}  // namespace scorch
