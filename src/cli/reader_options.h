#pragma once

#include "command.h"
#include "scorch/analysis/filter.h"
#include "store_options.h"

namespace scorch::cli {

inline constexpr const char* kRuntimeFramesHelp =
    "Also show an interpreter's or a virtual machine's own functions under the program's";

// What every command that reads profiles shares: the input, where binaries are, and the filters.
class ReaderOptions {
 public:
  // -i, and all of declare_filters().
  void declare(Options& options);
  // For commands whose inputs are operands.
  void declare_filters(Options& options);

  void keep_heap_events() { filter_.keep_heap_events = true; }
  void prefer_waits() { filter_.prefer_waits = true; }

  // Loads and filters. Prints warnings, and names the events that were left out, on standard error.
  Selection read() const;
  // With every event and frame, for a view that hides them itself; and the filter that was asked for.
  std::pair<Selection, Filter> read_unshaped() const;
  // These keep all events unless one is named. A filter may match nothing here; messages start with the path.
  std::pair<Selection, Selection> read_to_compare(const std::string& before, const std::string& after) const;
  Selection read_to_merge(const std::string& path) const;

  // For commands whose inputs are operands, before they read any. Throws UsageError.
  void check_inputs(const std::vector<std::string>& inputs) const { store_.check_inputs(inputs); }

  const std::string& input() const { return input_; }
  const std::string& symfs() const { return symfs_; }
  bool debuginfod() const { return debuginfod_; }
  bool names_an_event() const { return filter_.event.has_value(); }

 private:
  // Throws UsageError.
  Filter filter() const;
  Selection read(const Filter& wanted) const;
  Profile load(const std::string& path) const;

  std::string input_ = kDefaultFile;
  StoreQueryFlags store_;
  std::string symfs_;
  bool debuginfod_ = false;
  std::vector<std::string> pids_, tids_, comms_;
  std::optional<std::string> time_;
  Filter filter_;  // the parts that need no parsing
};

// Says on standard error which event is shown, if others have samples too.
void name_other_events(const Selection& selection);

}  // namespace scorch::cli
