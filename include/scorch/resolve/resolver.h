#pragma once

#include <memory>
#include <string>
#include <vector>

#include "scorch/capture/pinned_files.h"
#include "scorch/capture/records.h"
#include "scorch/profile/profile.h"

namespace scorch {

enum class UnwinderKind : uint8_t { Rules, Libunwind };

struct ResolveOptions {
  std::string symfs;  // a folder searched first, as a root, for binaries and debug files
  UnwinderKind unwinder = UnwinderKind::Rules;
  bool debuginfod = false;
  const capture::PinnedFiles* pinned = nullptr;  // borrowed for the resolver's life
  // For a recorder that runs for weeks: binaries are named one at a time, and little of them stays in memory.
  bool saves_memory = false;
};

// Turns records into a profile: tracks address spaces, unwinds and names.
class Resolver final : public capture::RecordSink {
 public:
  explicit Resolver(ResolveOptions options = {});
  ~Resolver() override;

  void write(const capture::Record& record) override;

  // The profile of the records since the previous call, which are then forgotten. Address spaces and caches
  // stay. Its times start where the previous one ended; an End record gives it its end and totals.
  Profile take_profile();

  // Paths of sampled binaries that could not be found, so that resolving again might do better.
  std::vector<std::string> missing_binaries() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace scorch
