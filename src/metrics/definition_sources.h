#pragma once

#include <span>
#include <string>
#include <vector>

namespace scorch::metrics {

// A definitions file to load.
struct Source {
  std::string path;       // for a built-in file, its name
  std::string pmu;        // the kind of core that it describes on a hybrid CPU; else empty
  bool standard = false;  // it defines nothing itself, but ArchStdEvent refers to its entries
};

// The files that a path stands for, standard ones first. A folder with a mapfile.csv, as Linux and Intel
// publish them, gives only those for the CPU. Throws Error.
std::vector<Source> sources_at(const std::string& path, const std::string& cpu_id, bool hybrid);
// Throws Error.
std::string read_definitions(const std::string& path);

struct BuiltinModel {
  std::string_view name;
  std::string_view cpu_ids;      // patterns, with spaces between
  std::string_view files;        // later ones override earlier ones
  std::string_view small_cores;  // the files for cpu_atom on a hybrid CPU
};
struct BuiltinFile {
  std::string_view name;
  std::string_view json;
};

std::span<const BuiltinModel> builtin_models();
std::span<const BuiltinFile> builtin_files();
std::vector<Source> builtin_sources(const std::string& cpu_id, bool hybrid);

}  // namespace scorch::metrics
