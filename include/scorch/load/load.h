#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scorch/profile/profile.h"
#include "scorch/resolve/resolver.h"

namespace scorch {

enum class InputKind : uint8_t { Profile, Capture, PerfData, Pprof, PerfScript, Folded, StackDump };

struct LoadOptions {
  ResolveOptions resolve;
  // Called now and then, on the caller's thread, with the share of the input that has been read.
  void (*progress)(double share) = nullptr;
};

struct Loaded {
  Profile profile;
  InputKind kind = InputKind::Profile;
  std::vector<std::string> warnings;  // a cut file, unreadable lines
  std::vector<std::string> missing_binaries;
};

// Reads any kind of input, told by its content; "-" is standard input. Throws Error.
Loaded load_profile(const std::string& path, const LoadOptions& options = {});

// The kind of an uncompressed regular file, by its first bytes. Empty for text and for anything else.
std::optional<InputKind> binary_file_kind(const std::string& path);

}  // namespace scorch
