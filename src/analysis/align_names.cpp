#include "align_names.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <utility>

#include "scorch/analysis/names.h"
#include "scorch/base/text.h"
#include "scorch/profile/builder.h"

namespace scorch {
namespace {

using Renames = std::map<std::string, std::string, std::less<>>;

// Sorted, and borrowed from the profile.
std::vector<std::string_view> function_names(const Profile& profile) {
  Table<StringId, uint8_t> seen(profile.strings.size());
  std::vector<std::string_view> names;
  for (const Frame& frame : profile.frames) {
    if (std::exchange(seen[frame.function], 1) == 0 && !frame.unnamed)
      names.push_back(profile.strings[frame.function]);
  }
  std::sort(names.begin(), names.end());
  return names;
}

// What survives a change of signature, or of the numbers that compilers give to lambdas: {lambda()#2},
// {closure#0}, $_3.
std::string stable_part(std::string_view name) {
  std::string stable;
  const std::string_view bare = without_place(name);
  for (const char c : without_parameters(bare)) {
    const bool is_serial = c >= '0' && c <= '9' && (stable.ends_with('#') || stable.ends_with("$_"));
    if (!is_serial) stable += c;
  }
  return stable.append(name.substr(bare.size()));
}

// A name that only `before` has becomes one that only `after` has, when they are each other's only likeness.
Renames pair_renamed(const Profile& before, const Profile& after) {
  const std::vector<std::string_view> names[] = {function_names(before), function_names(after)};
  std::map<std::string, std::array<std::vector<std::string_view>, 2>> unmatched;
  for (const size_t side : {0, 1}) {
    for (const std::string_view name : names[side]) {
      if (std::binary_search(names[1 - side].begin(), names[1 - side].end(), name)) continue;
      unmatched[stable_part(name)][side].push_back(name);
    }
  }
  Renames renames;
  for (const auto& [stable, alike] : unmatched) {
    if (alike[0].size() == 1 && alike[1].size() == 1) renames.emplace(alike[0][0], alike[1][0]);
  }
  return renames;
}

using Builds = std::set<std::pair<std::string, std::string>>;

Builds::value_type build_of(const Profile& profile, const Module& module) {
  return {std::string(base_name(profile.strings[module.path])),
          std::string(profile.strings[module.build_id])};
}

Builds builds_in(const Profile& profile) {
  Builds builds;
  for (const Module& module : profile.modules) builds.insert(build_of(profile, module));
  return builds;
}

// Nameless code goes by its address, which means nothing in another build, so there it goes by its module.
void rename_frames(Profile& profile, const Renames& renames, const Builds& other_builds) {
  ProfileBuilder builder(std::move(profile));
  Profile& renamed = builder.profile();
  Table<ModuleId, StringId> module_names;
  for (const Module& module : renamed.modules) {
    const auto build = build_of(renamed, module);
    const bool same_addresses =
        build.first.empty() || build.first.starts_with('[') || other_builds.contains(build);
    module_names.push_back(same_addresses ? StringId::Empty : builder.intern(bracketed(build.first)));
  }
  for (Frame& frame : renamed.frames) {
    if (frame.unnamed && module_names[frame.module] != StringId::Empty) {
      frame.function = module_names[frame.module];
    } else if (const auto found = renames.find(renamed.strings[frame.function]); found != renames.end()) {
      frame.function = builder.intern(found->second);
    }
  }
  profile = std::move(builder).finish();
}

}  // namespace

void align_names(Profile& before, Profile& after) {
  rename_frames(before, pair_renamed(before, after), builds_in(after));
  rename_frames(after, {}, builds_in(before));
}

}  // namespace scorch
