#pragma once

#include <span>

#include "reader_options.h"
#include "scorch/exporters/explorer.h"

namespace scorch::cli {

// Whether an output's name asks for the explorer.
bool names_a_page(const std::string& path);

// The whole of a profile that is already in memory, without source. `name` is that of its file.
void write_page_of(Profile profile, const std::string& name, const std::string& path);

// What every command that can write the explorer shares.
struct PageOptions {
  struct Input {
    const Selection& selection;
    const std::string& path;
  };

  void declare(Options& options);
  // For an output that is not the explorer. Throws UsageError if source code was asked for.
  void refuse_source() const;

  // Of one profile, or of an earlier and a later one. Commits the output.
  void write(std::span<const Input> inputs, const ReaderOptions& reader, Output& out) const;
  // Reads the one profile as the page wants it, and writes the page there.
  void read_and_write(const ReaderOptions& reader, const std::string& path);

  ExplorerOptions explorer;
  bool with_source = false;
  std::vector<std::string> source_folders;
};

}  // namespace scorch::cli
