#include <algorithm>

#include "scorch/analysis/call_tree.h"
#include "scorch/base/text.h"
#include "scorch/exporters/formats.h"
#include "scorch/profile/weight_text.h"

namespace scorch {
namespace {

std::string_view kind_suffix(const Frame& frame) {
  if (frame.inlined) return "_[i]";
  if (frame.kind == FrameKind::Kernel) return "_[k]";
  if (frame.kind == FrameKind::Jit) return "_[j]";
  return frame.kind == FrameKind::Waiting ? "_[w]" : "";
}

// The format has no escapes.
std::string folded_name(std::string_view name) {
  std::string text = printable(name);
  std::replace(text.begin(), text.end(), ';', ':');
  return text;
}

}  // namespace

void write_folded(const Profile& profile, EventId event, Output& out, bool mark_kinds) {
  const Event& unit = profile.events[event];
  Table<StringId, std::string> steps(profile.strings.size());  // ";name"
  std::string path;
  std::vector<size_t> path_ends{0};  // by depth
  walk_call_tree(profile, event, {.split_kinds = mark_kinds}, [&](const CallNode& node) {
    if (node.depth > 0) {
      std::string& step = steps[node.name];
      if (step.empty()) step = ';' + folded_name(profile.strings[node.name]);
      path.erase(path_ends[node.depth - 1]);
      path += step;
      if (mark_kinds && node.frame != CallNode::kNoFrame) path += kind_suffix(profile.frames[node.frame]);
      if (node.depth == path_ends.size()) path_ends.emplace_back();
      path_ends[node.depth] = path.size();
    }
    if (node.self == 0) return;
    out.write(node.depth > 0 ? std::string_view(path).substr(1) : "[unknown]");
    out.put(' ');
    unit.decimals == 0 ? out.number(node.self) : out.write(weight_number(unit, node.self));
    out.put('\n');
  });
}

}  // namespace scorch
