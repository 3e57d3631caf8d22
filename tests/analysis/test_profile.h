#pragma once

#include <map>
#include <string>
#include <vector>

#include "scorch/analysis/call_tree.h"
#include "scorch/analysis/filter.h"
#include "scorch/base/format.h"
#include "scorch/base/text.h"
#include "scorch/profile/builder.h"

namespace scorch::test {

struct TestSample {
  // Root first: "main;f@12;+g@3". A number is the line and the address, and a plus marks an inlined frame.
  std::string stack;
  uint64_t weight = 1;
  std::string thread = {};
  int32_t pid = -1;
  int32_t tid = -1;
  uint8_t event = 0;
};

// Sample N is at N seconds. Each stands for as many samples as its weight.
inline Profile make_profile(const std::vector<TestSample>& samples) {
  ProfileBuilder builder;
  Profile& profile = builder.profile();
  profile.events.add({.name = "cycles:u"});
  profile.events.add({.name = "page-faults"});
  const ModuleId module = builder.intern(Module{.path = builder.intern("/bin/app")});
  for (const TestSample& sample : samples) {
    StackId stack{};
    for (std::string_view word : split(sample.stack, ';')) {
      if (word.empty()) continue;
      Frame frame{.module = module, .inlined = word.starts_with('+')};
      const auto parts = split(word.substr(frame.inlined ? 1 : 0), '@');
      frame.function = builder.intern(parts[0]);
      if (parts.size() > 1) {
        frame.address = frame.line = parse_integer<uint32_t>(parts[1]).value();
        frame.file = builder.intern("/src/app.c");
      }
      stack = builder.intern(stack, builder.intern(frame));
    }
    const StringId process = builder.intern(sample.pid < 0 ? "" : "process" + std::to_string(sample.pid));
    profile.samples.push_back(
        {.time_ns = profile.samples.size() * 1'000'000'000,
         .weight = sample.weight,
         .thread = builder.intern(Thread{sample.pid, sample.tid, builder.intern(sample.thread), process}),
         .stack = stack,
         .count = static_cast<uint32_t>(sample.weight),
         .event = EventId{sample.event}});
  }
  return std::move(builder).finish();
}

inline Profile two_processes() {
  return make_profile({{"main;parse", 1, "ui", 10, 10},
                       {"run;draw;+blend", 2, "render", 10, 11},
                       {"run;sort;sort;sort", 4, "worker", 20, 21},
                       {"main;touch", 8, "ui", 10, 10, 1}});
}

using Folded = std::map<std::string, uint64_t>;

inline Folded folded(const Profile& profile, const CallTreeOptions& options = {}, EventId event = {}) {
  Folded lines;
  std::vector<std::string> paths;
  for (const CallNode& node : build_call_tree(profile, event, options)) {
    paths.push_back((node.depth > 1 ? paths[node.parent] + ';' : "").append(profile.strings[node.name]));
    if (node.self > 0) lines.emplace(paths.back(), node.self);
  }
  return lines;
}

}  // namespace scorch::test
