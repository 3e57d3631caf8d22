#pragma once

#include <absl/container/flat_hash_map.h>

#include "jit_code.h"
#include "scorch/profile/profile.h"
#include "scorch/unwind/module.h"

namespace scorch {

enum class LocationId : uint32_t {};

// A frame before it has a name. It becomes one Frame, or several where functions were inlined.
struct Location {
  FrameKind kind = FrameKind::User;
  bool inferred = false;
  bool module_at_fault = false;  // for a cut, as opposed to the stack being too deep
  bool preempted = false;        // for a wait, as opposed to being blocked
  uint64_t address = 0;
  unwind::Site* site = nullptr;  // null in the kernel and outside all mappings; for a cut, its last frame
  JitCode* jit = nullptr;
  const unwind::JitFunction* jit_function = nullptr;  // when the time of the sample told which

  bool operator==(const Location&) const = default;
  template <class Hash>
  friend Hash AbslHashValue(Hash hash, const Location& l) {
    return Hash::combine(std::move(hash), l.address, l.site, l.jit, l.jit_function);
  }
};

// The distinct locations of one profile. It uses the tags of the sites that it is given.
class Locations {
 public:
  Locations() = default;
  Locations(const Locations&) = delete;
  Locations& operator=(const Locations&) = delete;
  ~Locations() {
    for (const Location& location : rows_) {
      if (location.site != nullptr) location.site->tag = 0;
    }
  }

  LocationId intern(const Location& location) {
    const auto [entry, is_new] = ids_.try_emplace(location, static_cast<LocationId>(rows_.size()));
    if (is_new) rows_.push_back(location);
    return entry->second;
  }

  // The common case, which needs no hashing: a site in a binary, from the stack copy itself.
  LocationId intern(unwind::Site& site) {
    if (site.tag == 0)
      site.tag = static_cast<uint32_t>(rows_.add({.address = site.address, .site = &site})) + 1;
    return static_cast<LocationId>(site.tag - 1);
  }

  const Table<LocationId, Location>& rows() const { return rows_; }

 private:
  Table<LocationId, Location> rows_;
  absl::flat_hash_map<Location, LocationId> ids_;
};

}  // namespace scorch
