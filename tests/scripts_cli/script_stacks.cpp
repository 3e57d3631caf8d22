#include "script_stacks.h"

#include <algorithm>

#include "scorch/base/files.h"
#include "scorch/base/format.h"
#include "scorch/base/text.h"
#include "scorch/load/load.h"

namespace scorch::test {
namespace {

bool matches(std::string_view line, std::string_view pattern) {
  for (size_t at = 0;;) {
    const std::string_view part = pattern.substr(0, pattern.find("..."));
    at = line.find(part, at);
    if (at == line.npos || part.size() == pattern.size()) return at != line.npos;
    at += part.size();
    pattern.remove_prefix(part.size() + 3);
  }
}

}  // namespace

ScriptStacks::ScriptStacks(const std::string& path, size_t event) : profile(load_profile(path).profile) {
  std::vector<std::string> stacks(profile.stacks.size());
  std::vector<bool> is_under_script(stacks.size());
  for (size_t id = 1; id < stacks.size(); ++id) {
    const StackNode node = profile.stacks[static_cast<StackId>(id)];
    const Frame& frame = profile.frames[node.frame];
    stacks[id] = stacks[index_of(node.caller)];
    is_under_script[id] = is_under_script[index_of(node.caller)] || is_script(frame.kind);
    if (frame.runtime && is_under_script[id]) continue;
    stacks[id] += profile.strings[frame.function];
    stacks[id] += is_script(frame.kind) ? formatted(":{};", frame.line) : ";";
  }
  for (const Sample& sample : profile.samples) {
    if (index_of(sample.event) != event) continue;
    Line& line = lines_[formatted("{};{}", profile.strings[profile.threads[sample.thread].name],
                                  stacks[index_of(sample.stack)])];
    ++line.samples;
    line.weight += static_cast<double>(sample.weight);
  }
}

size_t ScriptStacks::samples(std::string_view pattern) const {
  size_t count = 0;
  for (const auto& [text, line] : lines_) count += matches(text, pattern) ? line.samples : 0;
  return count;
}

double ScriptStacks::share(std::string_view pattern, std::string_view among) const {
  double part = 0, whole = 0;
  for (const auto& [text, line] : lines_) {
    if (!matches(text, among)) continue;
    whole += line.weight;
    if (matches(text, pattern)) part += line.weight;
  }
  return whole > 0 ? part / whole : 0;
}

std::map<std::string, size_t> ScriptStacks::chains_below(std::string_view root) const {
  std::map<std::string, size_t> chains;
  for (const auto& [text, line] : lines_) {
    const size_t at = text.find(formatted(";{} (", root));
    if (at == text.npos) continue;
    std::string chain;
    for (const std::string_view frame : split(std::string_view{text}.substr(text.find(';', at + 1)), ';'))
      if (frame.find("):") != frame.npos && frame.find("::") == frame.npos)
        chain.append(frame.substr(0, frame.find(" ("))).push_back(';');
    chains[chain] += line.samples;
  }
  return chains;
}

std::string ScriptStacks::heaviest(std::string_view pattern) const {
  std::vector<std::pair<size_t, std::string_view>> found;
  for (const auto& [text, line] : lines_)
    if (matches(text, pattern)) found.emplace_back(line.samples, text);
  std::ranges::sort(found, std::greater{});
  std::string list;
  for (size_t i = 0; i < std::min<size_t>(found.size(), 5); ++i)
    list += formatted("{} {}\n", found[i].first,
                      found[i].second.substr(std::max<size_t>(found[i].second.size(), 300) - 300));
  return list;
}

std::vector<Way> ways_to_record() {
  std::vector<Way> ways{{"ptrace", User::Current, "--sampler ptrace"}};
  if (!perf_refusal().empty()) return ways;
  static const bool has_bpf = Sandbox{}.run("scorch record --sampler bpf -- true").status == 0;
  if (has_bpf) ways.push_back({"bpf", User::Current, "--sampler bpf"});
  if (std::stoi(read_file("/proc/sys/kernel/perf_event_paranoid").value()) <= 2)
    ways.push_back({"perf", User::Ordinary, "--sampler perf", 0.5});
  return ways;
}

ScriptStacks record(const Sandbox& box, const std::string& script, User user, size_t event) {
  const Result result = box.run(
      "await() { for _ in {1..3000}; do [ -e \"$1\" ] && return; sleep 0.01; done; exit 90; }\n"
      "rm -f started scorch.data; trap 'kill -9 $(jobs -p) 2>/dev/null' EXIT\n" +
          script,
      user);
  EXPECT_EQ(result.status, 0) << result.err;
  return ScriptStacks{box.path("scorch.data"), event};
}

std::string marked(const std::string& function, const std::string& fixture, const std::string& mark) {
  const std::string text = read_file(source_path("tests/scripts_cli/fixtures/" + fixture)).value();
  const std::string before = text.substr(0, text.find("line: " + mark + '\n'));
  return formatted("{} ({}):{};", function, fixture, 1 + std::ranges::count(before, '\n'));
}

}  // namespace scorch::test
