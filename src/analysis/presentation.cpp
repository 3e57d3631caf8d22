#include "scorch/analysis/presentation.h"

#include <array>

#include "namesakes.h"
#include "runtime_names.h"

namespace scorch {

void settle_names(Profile& profile) {
  const std::array profiles{&profile};
  respell_runtime_names(profiles);
  tell_namesakes_apart(profiles, NameLibraries::WhereTreesWouldMerge);
}

void settle_names(Profile& before, Profile& after) {
  const std::array profiles{&before, &after};
  respell_runtime_names(profiles);
  tell_namesakes_apart(profiles, NameLibraries::Always);
}

Profile as_shown(Profile profile, bool runtime_frames) {
  if (!runtime_frames) hide_runtime_frames(profile);
  settle_names(profile);
  return profile;
}

}  // namespace scorch
