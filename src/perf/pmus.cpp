#include "scorch/perf/pmus.h"

#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>

#include "scorch/base/files.h"
#include "scorch/base/folder.h"
#include "scorch/base/format.h"
#include "scorch/base/text.h"
#include "scorch/perf/targets.h"

namespace scorch::perf {
namespace {

constexpr std::string_view kUncorePrefix = "uncore_";

std::vector<Pmu> read_pmus(const std::string& sysfs, bool cores_only) {
  const std::string devices = sysfs + "/bus/event_source/devices/";
  std::vector<Pmu> pmus;
  for (const std::string& name : folder_entries(devices)) {
    // A server has hundreds of uncore boxes, which the default events never need.
    if (cores_only && name.starts_with(kUncorePrefix)) continue;
    Pmu pmu{.name = name, .folder = devices + name};
    std::optional<std::string> cpus = read_file(pmu.folder + "/cpus");
    pmu.is_core = name == "cpu" || cpus.has_value();
    if (cores_only && !pmu.is_core) continue;
    if (!pmu.is_core) {
      cpus = read_file(pmu.folder + "/cpumask");
      pmu.cpu_wide_only = cpus.has_value();
    }
    const auto type = parse_integer<uint32_t>(trim(read_file(pmu.folder + "/type").value_or("")));
    if (!type || (cpus && trim(*cpus).empty())) continue;  // all its CPUs are offline
    pmu.type = *type;
    if (cpus) pmu.cpus = parse_cpu_list(*cpus);
    pmus.push_back(std::move(pmu));
  }
  return pmus;
}

bool glob_matches(const std::string& pattern, const std::string& name) {
  return ::fnmatch(pattern.c_str(), name.c_str(), FNM_CASEFOLD) == 0;
}

std::string_view without_uncore(std::string_view name) {
  return name.starts_with(kUncorePrefix) ? name.substr(kUncorePrefix.size()) : name;
}

}  // namespace

std::optional<std::string> Pmu::read(std::string_view subfolder, std::string_view file) const {
  auto listing = listings.find(subfolder);
  if (listing == listings.end()) {
    listing = listings.try_emplace(std::string{subfolder}).first;
    for (const std::string& entry : folder_entries(formatted("{}/{}", folder, subfolder)))
      listing->second[lower_case(entry)] = entry;
  }
  const auto entry = listing->second.find(lower_case(file));
  if (entry == listing->second.end()) return std::nullopt;
  const auto text = read_file(formatted("{}/{}/{}", folder, subfolder, entry->second));
  if (!text) return std::nullopt;
  return std::string{trim(*text)};
}

std::vector<std::string> Pmu::event_names() const {
  std::vector<std::string> names = folder_entries(folder + "/events");
  std::erase_if(names, [](const std::string& entry) {
    return entry.ends_with(".scale") || entry.ends_with(".unit") || entry.ends_with(".per-pkg") ||
           entry.ends_with(".snapshot");
  });
  return names;
}

bool Pmu::answers_to(std::string_view wanted) const {
  const std::string lower = lower_case(wanted);
  if (lower == "cpu" || lower == "default_core") return is_core;
  const std::string pattern{without_uncore(lower)};
  const std::string own{without_uncore(name)};
  const std::string family = own.substr(0, own.find_last_not_of("0123456789") + 1);
  return glob_matches(pattern, own) || (family != own && glob_matches(pattern + "_", family));
}

const std::vector<Pmu>& Pmus::all() {
  if (!all_) all_ = read_pmus(sysfs_, false);
  return *all_;
}

const std::vector<Pmu>& Pmus::cores() {
  if (!cores_) cores_ = read_pmus(sysfs_, true);
  return *cores_;
}

std::string Pmus::tracepoint_folder() const {
  for (const char* mount : {"/kernel/tracing/events", "/kernel/debug/tracing/events"}) {
    if (::access((sysfs_ + mount).c_str(), R_OK | X_OK) == 0) return sysfs_ + mount;
  }
  return {};
}

std::vector<std::string> Pmus::tracepoints(const std::string& subsystem, const std::string& name) const {
  const std::string folder = tracepoint_folder();
  std::vector<std::string> found;
  for (const std::string& group : folder_entries(folder)) {
    if (!glob_matches(subsystem, group)) continue;
    for (const std::string& event : folder_entries(folder + '/' + group)) {
      if (glob_matches(name, event) &&
          ::access(formatted("{}/{}/{}/id", folder, group, event).c_str(), F_OK) == 0)
        found.push_back(group + ':' + event);
    }
  }
  return found;
}

}  // namespace scorch::perf
