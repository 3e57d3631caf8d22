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
  Selection read(Events events = Events::One) const;
  // Keeps all events unless one is named. A filter may match nothing here; messages start with the path.
  Selection read_one_of_several(const std::string& path) const;

  // Throws UsageError when `output` is the file `input`, since readers never modify their input.
  static void refuse_overwriting(const std::string& input, const std::string& output);

  const std::string& input() const { return input_; }
  const std::string& symfs() const { return symfs_; }
  bool debuginfod() const { return debuginfod_; }
  // Throws UsageError.
  Filter filter() const;

 private:
  Profile load(const std::string& path) const;

  std::string input_ = "scorch.data";
  std::string symfs_;
  bool debuginfod_ = false;
  std::vector<std::string> pids_, tids_, comms_;
  std::optional<std::string> time_;
  Filter filter_;  // the parts that need no parsing
};

// Says on standard error which event is shown, if others have samples too.
void name_other_events(const Selection& selection);

}  // namespace scorch::cli
