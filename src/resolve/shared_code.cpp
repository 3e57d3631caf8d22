#include "shared_code.h"

#include <map>

#include "scorch/base/format.h"
#include "scorch/profile/function_name.h"

namespace scorch {
namespace {

using FunctionNames = std::set<std::string>;

// Constructors and destructors have several symbols for one name.
std::map<LocationId, const FunctionNames*> find_shared(const Locations& locations,
                                                       std::map<const void*, FunctionNames>& lists) {
  std::map<LocationId, const FunctionNames*> shared;
  for (uint32_t index = 0; index < locations.rows().size(); ++index) {
    const auto* code = std::get_if<location::InBinary>(&locations.rows()[LocationId{index}]);
    const auto symbols =
        code != nullptr ? code->module->sharers_of(code->address) : std::span<const char* const>{};
    if (symbols.empty()) continue;
    const auto [list, is_new] = lists.try_emplace(symbols.data());
    for (size_t i = 0; is_new && i < symbols.size(); ++i) list->second.insert(function_name(symbols[i]));
    if (list->second.size() > 1) shared[LocationId{index}] = &list->second;
  }
  return shared;
}

std::string name_of_all(const std::string& own, const FunctionNames& names) {
  const std::string& first = names.contains(own) ? own : *names.begin();
  const std::string& other = first == *names.begin() ? *std::next(names.begin()) : *names.begin();
  return formatted("{} [shared with {}{}]", first, other,
                   names.size() > 2 ? formatted(" and {} more", names.size() - 2) : "");
}

// The lines and inlined calls that DWARF has for the code are those of only one of its functions.
FrameRun run_named(FrameRun run, StringId name, StringId defined_in, Profile& profile) {
  const Frame host = profile.frames[FrameId{run.first}];
  const FrameRun copy{static_cast<uint32_t>(profile.frames.size()), host.function == name ? run.count : 1};
  for (uint32_t i = 0; i < copy.count; ++i) {
    Frame frame = profile.frames[FrameId{run.first + i}];
    if (host.function != name)
      std::tie(frame.function, frame.defined_in, frame.file, frame.line) =
          std::tuple(name, defined_in, StringId::Empty, 0U);
    profile.frames.push_back(frame);
  }
  return copy;
}

}  // namespace

void name_shared_code(const Locations& locations, Table<StackId, StackNode>& nodes,
                      Table<LocationId, FrameRun>& runs, ProfileBuilder& builder) {
  std::map<const void*, FunctionNames> lists;
  const auto shared = find_shared(locations, lists);
  if (shared.empty()) return;
  const auto location_of = [](const StackNode& node) { return static_cast<LocationId>(node.frame); };
  // A caller that is shared itself has the calls of only one of its functions on record.
  std::map<unwind::Module*, std::map<uint64_t, std::vector<StackNode*>>> calls;
  for (auto node = nodes.begin() + 1; node != nodes.end(); ++node) {
    if (node->caller == StackId::Empty || !shared.contains(location_of(*node))) continue;
    const LocationId caller = location_of(nodes[node->caller]);
    const auto* code = std::get_if<location::InBinary>(&locations.rows()[caller]);
    if (code != nullptr && code->module->binary() != nullptr && !shared.contains(caller))
      calls[code->module][code->address].push_back(&*node);
  }

  Profile& profile = builder.profile();
  std::map<std::pair<LocationId, StringId>, LocationId> named;
  for (const auto& [module, by_address] : calls) {
    std::vector<uint64_t> addresses;
    for (const auto& entry : by_address) addresses.push_back(entry.first);
    const std::vector<unwind::SourceFrame> callees = module->callees(addresses);
    for (size_t i = 0; i < addresses.size(); ++i) {
      const std::string name =
          callees[i].is_symbol ? function_name(callees[i].function) : std::string(callees[i].function);
      for (StackNode* node : by_address.at(addresses[i])) {
        const LocationId location = location_of(*node);
        if (!shared.at(location)->contains(name)) continue;
        const auto [entry, is_new] = named.try_emplace({location, builder.intern(name)});
        if (is_new)
          entry->second = runs.add(
              run_named(runs[location], entry->first.second, builder.intern(callees[i].defined_in), profile));
        node->frame = static_cast<FrameId>(entry->second);
      }
    }
  }
  for (const auto& [location, names] : shared) {
    Frame& host = profile.frames[FrameId{runs[location].first}];
    host.function = builder.intern(name_of_all(std::string(profile.strings[host.function]), *names));
  }
}

}  // namespace scorch
