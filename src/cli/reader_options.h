#pragma once

#include "command.h"
#include "scorch/analysis/filter.h"

namespace scorch::cli {

// What every command that reads profiles shares: the input, where binaries are, and the filters.
class ReaderOptions {
 public:
  enum class Events : uint8_t { One, AllUnlessNamed };

  // -i, and all of declare_filters().
  void declare(Options& options);
  // For commands whose inputs are operands.
  void declare_filters(Options& options);

  // Loads and filters. Prints warnings, and names the events that were left out, on standard error.
  Selection read(Events events = Events::One) const { return read(input_, events); }
  Selection read(const std::string& path, Events events = Events::One) const;

  // Throws UsageError when `output` is the file `input`, since readers never modify their input.
  static void refuse_overwriting(const std::string& input, const std::string& output);

  const std::string& input() const { return input_; }
  const std::string& symfs() const { return symfs_; }
  // Throws UsageError.
  Filter filter() const;

 private:
  std::string input_ = "scorch.data";
  std::string symfs_;
  bool debuginfod_ = false;
  std::vector<std::string> pids_, tids_, comms_;
  std::optional<std::string> time_;
  Filter filter_;  // the parts that need no parsing
};

}  // namespace scorch::cli
