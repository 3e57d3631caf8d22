#include "slice_labels.h"

#include <algorithm>

#include "scorch/base/text.h"
#include "scorch/store/address.h"

namespace scorch::store {
namespace {

// Docker, containerd, CRI-O and Podman put an id of 64 hex digits in the name, and show its first 12.
std::string_view container_in(std::string_view group) {
  constexpr size_t kIdDigits = 64, kShownDigits = 12;
  if (group.ends_with(".scope")) group = group.substr(0, group.rfind('.'));
  for (const std::string_view prefix : {"lxc.payload.", "machine-"}) {
    if (group.starts_with(prefix) && !group.ends_with(".slice")) return group.substr(prefix.size());
  }
  const std::string_view id = group.substr(group.find_last_not_of("0123456789abcdef") + 1);
  return id.size() == kIdDigits ? id.substr(0, kShownDigits) : "";
}

}  // namespace

std::vector<std::string> labels_for(const Profile& profile, const Thread& thread) {
  std::vector<Label> labels = profile.info.labels;
  std::erase_if(labels, [](const Label& label) { return label.key == kSliceLabel; });
  std::stable_sort(labels.begin(), labels.end(),
                   [](const Label& a, const Label& b) { return a.key < b.key; });

  std::string_view unit, container;
  for (const std::string_view group : split(profile.strings[thread.cgroup], '/')) {
    if (const std::string_view found = container_in(group); !found.empty()) {
      container = found;
    } else if (group.ends_with(".service") || group.ends_with(".scope")) {
      unit = group;
    }
  }
  const auto add = [&](std::string_view key, std::string_view value) {
    const auto has_key = [&](const Label& label) { return label.key == key; };
    if (!value.empty() && std::none_of(labels.begin(), labels.end(), has_key))
      labels.push_back({std::string(key), std::string(value)});
  };
  add("unit", unit);
  add("process", profile.strings[thread.process_name]);
  add("container", container);
  add("host", profile.info.host);

  std::vector<std::string> texts;
  texts.reserve(labels.size());
  for (const Label& label : labels) texts.push_back(label.key + '=' + label.value);
  return texts;
}

}  // namespace scorch::store
