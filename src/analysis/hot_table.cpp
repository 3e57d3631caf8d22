#include "scorch/analysis/hot_table.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "namesakes.h"
#include "scorch/base/format.h"
#include "scorch/base/text.h"
#include "stack_weights.h"

namespace scorch {
namespace {

constexpr std::string_view kUnknownName = "[unknown]";

bool has_line(const Frame& frame) { return frame.file != StringId::Empty && frame.line != 0; }

void sort_hottest_first(std::vector<HotRow>& rows) {
  std::sort(rows.begin(), rows.end(), [](const HotRow& a, const HotRow& b) {
    return std::tie(b.self, b.total, a.name, a.module_name, a.pid, a.tid) <
           std::tie(a.self, a.total, b.name, b.module_name, b.pid, b.tid);
  });
}

// Spells each path by the shortest tail that no other has: mostly its base name.
class ShortPaths {
 public:
  explicit ShortPaths(const StringTable& strings) : strings_(strings), added_(strings.size()) {}

  void add(StringId id) {
    if (std::exchange(added_[id], 1) == 0) namesakes_[base_name(strings_[id])].push_back(strings_[id]);
  }

  std::string_view operator[](StringId id) {
    const auto [known, is_new] = tails_.try_emplace(id);
    if (is_new) known->second = unique_tail(strings_[id]);
    return known->second;
  }

 private:
  std::string_view unique_tail(std::string_view path) {
    size_t shared = 0;
    for (const std::string_view other : namesakes_[base_name(path)]) {
      if (other == path) continue;
      const auto differs = std::mismatch(path.rbegin(), path.rend(), other.rbegin(), other.rend()).first;
      shared = std::max(shared, static_cast<size_t>(differs - path.rbegin()));
    }
    const size_t slash = path.substr(0, path.size() - shared).rfind('/');
    return slash == path.npos || slash + 1 == path.size() ? path : path.substr(slash + 1);
  }

  const StringTable& strings_;
  Table<StringId, uint8_t> added_;
  std::map<std::string_view, std::vector<std::string_view>> namesakes_;  // by base name
  absl::flat_hash_map<StringId, std::string_view> tails_;
};

// Numbers the rows, and gives each frame's.
struct RowKeys {
  RowKeys(const Profile& profile, Grouping grouping) {
    // Text does not give every frame's module, so one without goes with the first of its name that has one.
    Table<StringId, StringId> usual_home(profile.strings.size());
    for (const Frame& frame : profile.frames)
      if (usual_home[frame.function] == StringId::Empty)
        usual_home[frame.function] = home_module(profile, frame);
    absl::flat_hash_map<std::tuple<StringId, StringId, uint32_t>, uint32_t> keys;
    for (const Frame& frame : profile.frames) {
      const StringId home =
          frame.module == ModuleId::None ? usual_home[frame.function] : home_module(profile, frame);
      std::tuple key(frame.function, grouping == Grouping::Function ? home : StringId::Empty, uint32_t{0});
      if (grouping == Grouping::Line && has_line(frame)) key = {StringId::Empty, frame.file, frame.line};
      if (grouping == Grouping::Module && is_code(frame.kind))
        key = {StringId::Empty, profile.modules[frame.module].path, 0};
      of_frame.push_back(keys.try_emplace(key, keys.size()).first->second);
    }
    count = keys.size();
  }

  Table<FrameId, uint32_t> of_frame;
  size_t count = 0;
};

HotRow function_row(const Profile& profile, const Frame& frame) {
  return {.name = std::string(profile.strings[frame.function]),
          .function = frame.function,
          .module = is_code(frame.kind) ? frame.module : ModuleId::None,
          .module_name = std::string(
              is_code(frame.kind) ? base_name(profile.strings[profile.modules[frame.module].path]) : ""),
          .inlined = frame.inlined};
}

std::vector<HotRow> frame_rows(const Profile& profile, EventId event, Grouping grouping) {
  const RowKeys keys(profile, grouping);
  const StackWeights weights(profile, event);
  auto sums =
      weights.sum_by(keys.count, [&](StackId stack) { return keys.of_frame[profile.stacks[stack].frame]; });
  std::erase_if(sums, [](const auto& sum) { return sum.total == 0; });

  const auto frame_of = [&](const StackWeights::Sum& sum) -> const Frame& {
    return profile.frames[profile.stacks[sum.heaviest].frame];
  };
  const auto path_of = [&](const Frame& frame) {
    return grouping == Grouping::Line ? frame.file : profile.modules[frame.module].path;
  };
  ShortPaths paths(profile.strings);
  for (const auto& sum : sums) paths.add(path_of(frame_of(sum)));

  std::vector<HotRow> rows;
  for (const auto& sum : sums) {
    const Frame& frame = frame_of(sum);
    HotRow& row = rows.emplace_back(function_row(profile, frame));
    row.self = sum.self;
    row.total = sum.total;
    if (grouping == Grouping::Function && row.module != ModuleId::None)
      row.module_name = paths[path_of(frame)];
    if (grouping == Grouping::Line && has_line(frame)) {
      row.name = formatted("{}:{}", paths[frame.file], frame.line);
      row.file = frame.file;
    } else if (grouping == Grouping::Line && is_code(frame.kind)) {
      row.name += ":?";
    } else if (grouping == Grouping::Module) {
      if (is_code(frame.kind))
        row.name = path_of(frame) == StringId::Empty ? kUnknownName : paths[path_of(frame)];
      row.function = StringId::Empty;
      row.inlined = false;
    }
  }
  if (const uint64_t bare = weights.self(StackId::Empty); bare > 0) {
    rows.push_back({.name = std::string(kNoStackName), .self = bare, .total = bare});
  }
  return rows;
}

std::vector<HotRow> thread_rows(const Profile& profile, EventId event, Grouping grouping) {
  Table<ThreadId, uint64_t> weights(profile.threads.size());
  for (const Sample& sample : profile.samples) {
    if (sample.event == event) weights[sample.thread] += sample.weight;
  }
  const bool by_thread = grouping == Grouping::Thread;
  std::map<std::tuple<int32_t, int32_t, StringId>, HotRow> groups;
  for (size_t index = 0; index < weights.size(); ++index) {
    if (weights.at(index) == 0) continue;
    const Thread& thread = profile.threads.at(index);
    StringId name = thread.name;
    for (const StringId better : {thread.process_name, thread.command})
      if (!by_thread && better != StringId::Empty) name = better;
    HotRow& row = groups[{thread.pid, by_thread ? thread.tid : -1, name}];
    row.name = name == StringId::Empty ? kUnknownName : profile.strings[name];
    row.total = row.self += weights.at(index);
    row.pid = thread.pid;
    row.tid = by_thread ? thread.tid : -1;
    if (by_thread) continue;
    row.parent_pid = thread.parent_pid;
    if (thread.started_ns != 0 && thread.ended_ns > thread.started_ns)
      row.elapsed_ns = thread.ended_ns - thread.started_ns;
  }
  std::vector<HotRow> rows;
  for (auto& group : groups) rows.push_back(std::move(group.second));
  return rows;
}

}  // namespace

Table<FrameId, uint32_t> number_functions(const Profile& profile) {
  return RowKeys(profile, Grouping::Function).of_frame;
}

std::vector<HotRow> hot_rows(const Profile& profile, EventId event, Grouping grouping) {
  const bool by_task = grouping == Grouping::Thread || grouping == Grouping::Process;
  auto rows = by_task ? thread_rows(profile, event, grouping) : frame_rows(profile, event, grouping);
  sort_hottest_first(rows);
  return rows;
}

Neighbours find_neighbours(const Profile& profile, EventId event, StringId function) {
  const StackWeights weights(profile, event, function);
  const auto frame_at = [&](StackId stack) -> const Frame& {
    return profile.frames[profile.stacks[stack].frame];
  };
  const RowKeys keys(profile, Grouping::Function);
  // The functions at `shown`, of the calls that have our function at `ours`.
  const auto rows_of = [&](auto ours, auto shown, bool as_one = false) {
    const auto sums = weights.sum_by(keys.count, [&](StackId stack) {
      const bool counts = ours(stack) != StackId::Empty && shown(stack) != StackId::Empty &&
                          frame_at(ours(stack)).function == function;
      return !counts ? StackWeights::kNoKey : as_one ? 0 : keys.of_frame[profile.stacks[shown(stack)].frame];
    });
    std::vector<HotRow> rows;
    for (const auto& sum : sums) {
      if (sum.total == 0) continue;
      HotRow& row = rows.emplace_back(function_row(profile, frame_at(shown(sum.heaviest))));
      row.self = sum.self;
      row.total = sum.total;
    }
    std::sort(rows.begin(), rows.end(), [](const HotRow& a, const HotRow& b) {
      return std::tie(b.total, a.name) < std::tie(a.total, b.name);
    });
    return rows;
  };
  const auto leaf = [](StackId stack) { return stack; };
  const auto caller = [&](StackId stack) { return profile.stacks[stack].caller; };
  const auto itself = rows_of(leaf, leaf, /*as_one=*/true);
  return {.function = itself.empty() ? HotRow{.name = std::string(profile.strings[function])} : itself[0],
          .callers = rows_of(leaf, caller),
          .callees = rows_of(caller, leaf)};
}

}  // namespace scorch
