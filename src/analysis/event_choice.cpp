#include "event_choice.h"

#include <algorithm>

#include "scorch/analysis/names.h"
#include "scorch/base/error.h"
#include "scorch/base/text.h"
#include "short_list.h"

namespace scorch {
namespace {

// "cycles:P" for "cpu_atom/cycles/P". Empty for an event that is not of one kind of core.
std::optional<std::string> name_on_any_core(std::string_view name) {
  constexpr std::string_view kCorePmus[] = {"cpu_core", "cpu_atom", "cpu_lowpower",
                                            "armv8_",   "armv9_",   "apple_"};
  const auto parts = split(name, '/');
  if (parts.size() != 3 || std::none_of(std::begin(kCorePmus), std::end(kCorePmus),
                                        [&](auto pmu) { return parts[0].starts_with(pmu); }))
    return std::nullopt;
  return formatted("{}{}{}", parts[1], parts[2].empty() || parts[2].starts_with(':') ? "" : ":", parts[2]);
}

}  // namespace

void join_kinds_of_core(Profile& profile, const std::optional<std::string>& wanted) {
  if (wanted && name_on_any_core(*wanted)) return;
  Table<EventId, Event> joined;
  Table<EventId, EventId> new_ids;
  std::vector<std::optional<std::string>> shared_names;  // of `joined`
  for (const Event& event : profile.events) {
    const auto name = name_on_any_core(event.name);
    const auto same = name ? std::find(shared_names.begin(), shared_names.end(), name) : shared_names.end();
    new_ids.push_back(static_cast<EventId>(same - shared_names.begin()));
    if (name && same != shared_names.end()) {
      joined[new_ids.back()].name = *name;
    } else {
      joined.push_back(event);
      shared_names.push_back(name);
    }
  }
  if (joined.size() == profile.events.size()) return;
  profile.events = std::move(joined);
  for (Sample& sample : profile.samples) sample.event = new_ids[sample.event];
}

EventId named_event(const Profile& profile, const std::string& name) {
  std::vector<std::string_view> all, loose;
  EventId found{};
  for (const Event& event : profile.events) {
    const auto id = static_cast<EventId>(all.size());
    if (event.name == name) return id;
    all.push_back(event.name);
    if (lower_case(event.name) == lower_case(name) ||
        lower_case(bare_event_name(event.name)) == lower_case(name)) {
      loose.push_back(event.name);
      found = id;
    }
  }
  if (loose.size() > 1) fail("--event {} is ambiguous\nchoose one of: {}", name, short_list(loose));
  if (loose.empty()) fail("--event {} matches no event\nthe profile has: {}", name, short_list(all));
  return found;
}

}  // namespace scorch
