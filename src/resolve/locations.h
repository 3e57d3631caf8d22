#pragma once

#include <absl/container/flat_hash_map.h>

#include <variant>

#include "jit_code.h"
#include "scorch/profile/profile.h"
#include "scorch/unwind/module.h"

namespace scorch {

// A frame before it has a name. It becomes one Frame, or several where functions were inlined.
namespace location {

struct InBinary {
  unwind::Module* module = nullptr;
  uint64_t address = 0;  // as a Site's
  bool inferred = false;
  bool machinery = false;
  auto key() const { return std::tuple(module, address, inferred, machinery); }
};

struct InKernel {
  uint64_t address = 0;
  auto key() const { return std::tuple(address); }
};

struct InJitCode {
  JitCode* code = nullptr;
  uint64_t address = 0;
  const unwind::JitFunction* function = nullptr;  // when a jitdump told which
  uint64_t map_bytes = 0;                         // how much of the perf map had been written by then
  bool inferred = false;
  bool machinery = false;
  auto key() const { return std::tuple(code, address, function, map_bytes, inferred, machinery); }
};

struct InScript {
  FrameKind kind = FrameKind::Python;
  StringId function{};
  StringId file{};
  uint32_t line = 0;
  bool inlined = false;
  bool machinery = false;
  auto key() const { return std::tuple(kind, function, file, line, inlined, machinery); }
};

struct Unmapped {
  uint64_t address = 0;
  auto key() const { return std::tuple(address); }
};

// The root of a stack that did not reach its own. At most one of the two says where it stopped.
struct Cut {
  unwind::Module* module = nullptr;
  JitCode* jit = nullptr;
  bool code_at_fault = false;  // as opposed to the stack being too deep
  auto key() const { return std::tuple(module, jit, code_at_fault); }
};

struct Unsampled {
  static auto key() { return std::tuple(0); }
};

struct Wait {
  WaitKind kind = WaitKind::Other;
  auto key() const { return std::tuple(kind); }
};

template <class Kind>
concept Keyed = requires(Kind kind) {
  kind.key();
};

template <Keyed Kind>
bool operator==(const Kind& a, const Kind& b) {
  return a.key() == b.key();
}

template <class Hash, Keyed Kind>
Hash AbslHashValue(Hash hash, const Kind& kind) {
  return Hash::combine(std::move(hash), kind.key());
}

}  // namespace location

using Location = std::variant<location::InBinary, location::InKernel, location::InJitCode, location::InScript,
                              location::Unmapped, location::Cut, location::Unsampled, location::Wait>;

enum class LocationId : uint32_t {};

// The distinct locations of one profile. It uses the tags of the sites that it is given.
class Locations {
 public:
  Locations() = default;
  Locations(const Locations&) = delete;
  Locations& operator=(const Locations&) = delete;
  ~Locations();

  LocationId intern(const Location& location);

  // A site in a binary, which after the first time needs no hashing.
  LocationId intern(unwind::Site& site) {
    return site.tag != 0 ? static_cast<LocationId>(site.tag - 1) : tag(site);
  }

  const Table<LocationId, Location>& rows() const { return rows_; }

 private:
  struct Hash {
    size_t operator()(const Location& location) const;
  };
  LocationId tag(unwind::Site& site);

  Table<LocationId, Location> rows_;
  absl::flat_hash_map<Location, LocationId, Hash> ids_;
  std::vector<unwind::Site*> tagged_;
};

}  // namespace scorch
