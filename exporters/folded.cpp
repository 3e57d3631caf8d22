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
  Table<StringId, std::string> names(profile.strings.size());
  std::string path;
  std::vector<size_t> path_ends;
  for (const CallNode& node : build_call_tree(profile, event, {.split_kinds = mark_kinds})) {
    if (node.depth > 0) {
      path.resize(path_ends[node.depth - 1]);
      if (node.depth > 1) path += ';';
      if (names[node.name].empty()) names[node.name] = folded_name(profile.strings[node.name]);
      path += names[node.name];
      if (mark_kinds && node.frame != CallNode::kNoFrame) path += kind_suffix(profile.frames[node.frame]);
    }
    path_ends.resize(node.depth);
    path_ends.push_back(path.size());
    if (node.self == 0) continue;
    out.write(node.depth > 0 ? std::string_view(path) : "[unknown]");
    out.put(' ');
    out.write(weight_number(profile.events[event], node.self));
    out.put('\n');
  }
}

}  // namespace scorch
