#include "namesakes.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "scorch/analysis/names.h"
#include "scorch/base/format.h"
#include "scorch/base/text.h"
#include "scorch/profile/builder.h"

namespace scorch {
namespace {

// How many of the last parts of each path go into a name. 0 leaves the path out.
struct Qualifier {
  size_t file_parts = 0, library_parts = 0;
};
using Qualifiers = std::map<std::string, Qualifier, std::less<>>;

std::string_view last_parts(std::string_view path, size_t parts) {
  size_t start = path.size();
  for (; parts > 0 && start != path.npos && start > 0; --parts) start = path.rfind('/', start - 1);
  return parts > 0 || start == path.npos ? path : path.substr(std::min(start + 1, path.size()));
}

// Each compile unit spells a header's path in its own way.
std::string normal_path(std::string_view path) {
  std::string normal = std::filesystem::path(path).lexically_normal();
  while (normal.starts_with("../")) normal.erase(0, 3);
  return normal;
}

// Without its version, which may change between two runs. Empty for a program.
std::string_view library_path(std::string_view module) {
  const std::string_view file = base_name(module);
  const size_t suffix = file.ends_with(".so") ? file.size() - 3 : file.find(".so.");
  return suffix == file.npos ? "" : module.substr(0, module.size() - file.size() + suffix + 3);
}

// 0 if all are one file. A relative path may be the tail of a whole one.
size_t parts_to_tell_apart(const std::set<std::string>& paths) {
  std::vector<std::string> reversed;
  for (const std::string& path : paths) reversed.push_back(std::string(path.rbegin(), path.rend()) + '/');
  std::sort(reversed.begin(), reversed.end());
  size_t parts = 0;
  for (size_t i = 1; i < reversed.size(); ++i) {
    const std::string& first = reversed[i - 1];
    const auto differs =
        std::mismatch(first.begin(), first.end(), reversed[i].begin(), reversed[i].end()).first;
    if (differs != first.end()) parts = std::max<size_t>(parts, 1 + std::count(first.begin(), differs, '/'));
  }
  return parts;
}

struct Places {
  std::map<StringId, std::set<StringId>> files_by_module;
  bool trees_would_merge = false;
};

// Of the names that come with more than one module or file.
std::map<StringId, Places> shared_names(const Profile& profile) {
  struct First {
    StringId module{}, file{};
    bool is_shared = false;
  };
  const auto differs = [](StringId& first, StringId next) {
    if (first == StringId::Empty) first = next;
    return next != StringId::Empty && next != first;
  };
  Table<StringId, First> firsts(profile.strings.size());
  for (const Frame& frame : profile.frames) {
    if (!is_code(frame.kind) || frame.unnamed) continue;
    First& first = firsts[frame.function];
    first.is_shared |= differs(first.module, home_module(profile, frame));
    first.is_shared |= differs(first.file, frame.defined_in);
  }
  std::map<StringId, Places> shared;
  for (const Frame& frame : profile.frames) {
    if (firsts[frame.function].is_shared)
      shared[frame.function].files_by_module[home_module(profile, frame)].insert(frame.defined_in);
  }
  return shared;
}

void find_merging_siblings(const Profile& profile, std::map<StringId, Places>& shared) {
  Table<StringId, uint8_t> in_several(profile.strings.size());
  for (const auto& [name, places] : shared) in_several[name] = places.files_by_module.size() > 1;
  Table<FrameId, uint8_t> watched;
  for (const Frame& frame : profile.frames) watched.push_back(in_several[frame.function]);
  absl::flat_hash_map<std::pair<StringId, StringId>, StringId> module_of_call;
  for (size_t index = 1; index < profile.stacks.size(); ++index) {
    const auto [caller, id] = profile.stacks.at(index);
    if (watched[id] == 0 || caller == StackId::Empty) continue;
    const Frame &frame = profile.frames[id], &from = profile.frames[profile.stacks[caller].frame];
    const StringId module = home_module(profile, frame);

    if (!is_code(from.kind) || module == StringId::Empty || frame.inlined) continue;
    // Where the callers are namesakes too, what calls those tells them apart.
    if (module_of_call.try_emplace({from.function, frame.function}, module).first->second != module &&
        in_several[from.function] == 0)
      shared[frame.function].trees_would_merge = true;
  }
}

void add_qualifiers(const Profile& profile, NameLibraries libraries, Qualifiers& qualifiers) {
  std::map<StringId, Places> shared = shared_names(profile);
  if (libraries == NameLibraries::WhereTreesWouldMerge && !shared.empty())
    find_merging_siblings(profile, shared);
  for (const auto& [name, places] : shared) {
    Qualifier needed;
    std::set<std::string> homes;
    for (const auto& [module, files] : places.files_by_module) {
      std::set<std::string> paths;
      for (const StringId file : files)
        if (file != StringId::Empty) paths.insert(normal_path(profile.strings[file]));
      needed.file_parts = std::max(needed.file_parts, parts_to_tell_apart(paths));
      if (module != StringId::Empty) homes.emplace(library_path(profile.strings[module]));
    }
    if (libraries == NameLibraries::Always || places.trees_would_merge)
      needed.library_parts = parts_to_tell_apart(homes);
    if (needed.file_parts + needed.library_parts == 0) continue;
    Qualifier& known = qualifiers[std::string(profile.strings[name])];
    known = {std::max(known.file_parts, needed.file_parts),
             std::max(known.library_parts, needed.library_parts)};
  }
}

std::string qualified_name(const Profile& profile, const Frame& frame, const Qualifier& qualifier) {
  const std::string_view name = profile.strings[frame.function];
  const std::string path = normal_path(profile.strings[frame.defined_in]);
  const std::string_view file = last_parts(path, qualifier.file_parts);
  const std::string_view library =
      last_parts(library_path(profile.strings[home_module(profile, frame)]), qualifier.library_parts);
  if (file.empty() && library.empty()) return std::string(name);
  // A script's function already ends in its file's name.
  return formatted("{} ({}{}{})", file.empty() ? name : without_place(name), file,
                   file.empty() || library.empty() ? "" : ", ", library);
}

void qualify(Profile& profile, const Qualifiers& qualifiers) {
  ProfileBuilder builder(std::move(profile));
  Profile& renamed = builder.profile();
  absl::flat_hash_map<std::tuple<StringId, ModuleId, StringId>, StringId> names;
  for (Frame& frame : renamed.frames) {
    const auto [entry, is_new] =
        names.try_emplace({frame.function, frame.module, frame.defined_in}, frame.function);
    const auto found = is_new ? qualifiers.find(renamed.strings[frame.function]) : qualifiers.end();
    if (found != qualifiers.end())
      entry->second = builder.intern(qualified_name(renamed, frame, found->second));
    frame.function = entry->second;
  }
  profile = std::move(builder).finish();
}

}  // namespace

StringId home_module(const Profile& profile, const Frame& frame) {
  const bool is_native = frame.kind == FrameKind::User || frame.kind == FrameKind::Kernel;
  return is_native ? profile.modules[frame.module].path : StringId::Empty;
}

void tell_namesakes_apart(std::span<Profile* const> profiles, NameLibraries libraries) {
  Qualifiers qualifiers;
  for (const Profile* profile : profiles) add_qualifiers(*profile, libraries, qualifiers);
  if (qualifiers.empty()) return;
  for (Profile* profile : profiles) qualify(*profile, qualifiers);
}

}  // namespace scorch
