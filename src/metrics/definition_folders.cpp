#include <fcntl.h>
#include <sys/stat.h>

#include "definition_sources.h"
#include "machine_facts.h"
#include "scorch/base/error.h"
#include "scorch/base/files.h"
#include "scorch/base/folder.h"
#include "scorch/base/paths.h"
#include "scorch/base/text.h"
#include "scorch/base/unique_fd.h"

namespace scorch::metrics {
namespace {

constexpr size_t kMaxFileBytes = size_t{16} << 20;
constexpr size_t kMaxFolderEntries = 10'000;
constexpr int kMaxFolderDepth = 4;

bool has_type(const std::string& path, mode_t type) {
  struct stat status {};
  return ::stat(path.c_str(), &status) == 0 && (status.st_mode & S_IFMT) == type;
}

bool has_mapfile(const std::string& folder) { return has_type(folder + "/mapfile.csv", S_IFREG); }

class SourceFinder {
 public:
  SourceFinder(const std::string& cpu_id, bool hybrid) : cpu_id_(cpu_id), hybrid_(hybrid) {}

  std::vector<Source> find(const std::string& path) {
    if (!has_type(path, S_IFDIR)) {
      add_standard_above(folder_of(path));
      add_file(path);
      return std::move(sources_);
    }
    const std::string arch = cpu_id_.starts_with("0x") ? "/arm64" : "/x86";
    for (const std::string& root : {path, path + arch, path + "/arch" + arch}) {
      if (!has_mapfile(root)) continue;
      add_mapped(root);
      return std::move(sources_);
    }
    add_standard_above(path);
    add_folder(path, kMaxFolderDepth, false);
    return std::move(sources_);
  }

 private:
  // Intel's files for a hybrid CPU tell their kind of core only by their names.
  void add_file(const std::string& path) {
    const std::string name = lower_case(base_name(path));
    const auto has = [&](std::string_view part) { return hybrid_ && name.find(part) != name.npos; };
    sources_.push_back({path, has("arrowlake_crestmont_core")        ? "cpu_lowpower"
                              : has("mont_core") || has("wolf_core") ? "cpu_atom"
                              : has("cove_core")                     ? "cpu_core"
                                                                     : ""});
  }

  void add_folder(const std::string& folder, int depth, bool standard) {
    for (const std::string& name : folder_entries(folder)) {
      const std::string path = folder + '/' + name;
      if (++entries_seen_ > kMaxFolderEntries)
        fail("{} is among more than {} files\nname the folder that holds the definitions", path,
             kMaxFolderEntries);
      if (has_type(path, S_IFDIR)) {
        if (depth > 0) add_folder(path, depth - 1, standard);
      } else if (lower_case(name).ends_with(".json") && has_type(path, S_IFREG)) {
        add_file(path);
        sources_.back().standard = standard;
      }
    }
  }

  // In Linux's tree the standard entries lie beside the mapfile, up to two folders above a model's.
  void add_standard_above(const std::string& folder) {
    for (const std::string& root : {folder + "/..", folder + "/../.."}) {
      if (has_mapfile(root)) return add_folder(root, 0, true);
    }
  }

  void add_mapped(const std::string& root) {
    add_folder(root, 0, true);
    const size_t standard_files = sources_.size();
    const std::string mapfile = read_definitions(root + "/mapfile.csv");
    enum Column { kCpuId, kVersion, kPath, kType };
    for (const std::string_view line : split(mapfile, '\n')) {
      const auto columns = split(line, ',');
      if (columns.size() <= kType || !cpu_matches(std::string{trim(columns[kCpuId])}, cpu_id_)) continue;
      std::string path = formatted("{}/{}", root, trim(columns[kPath]));
      // Linux lists a folder for each model, and the first match wins. Intel lists each file.
      if (has_type(path, S_IFDIR)) return add_folder(path, 0, false);
      if (trim(columns[kType]) == "metrics" && path.ends_with(".json")) {
        path.insert(path.size() - std::string_view{".json"}.size(), "_perf");
        path.insert(path.rfind('/'), "/perf");
        if (!has_type(path, S_IFREG)) continue;
      }
      add_file(path);
    }
    if (sources_.size() == standard_files)
      fail("{}/mapfile.csv does not list this CPU, {}\nname one model's folder instead", root, cpu_id_);
  }

  const std::string& cpu_id_;
  bool hybrid_;
  std::vector<Source> sources_;
  size_t entries_seen_ = 0;
};

}  // namespace

std::vector<Source> sources_at(const std::string& path, const std::string& cpu_id, bool hybrid) {
  return SourceFinder{cpu_id, hybrid}.find(path);
}

std::string read_definitions(const std::string& path) {
  const UniqueFd file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  std::optional<std::string> text = file ? read_all(file.get(), kMaxFileBytes) : std::nullopt;
  if (!text) fail_errno("cannot read {}", path);
  if (text->size() > kMaxFileBytes)
    fail("{} is larger than {} MiB, the limit for definitions", path, kMaxFileBytes >> 20);
  return std::move(*text);
}

}  // namespace scorch::metrics
