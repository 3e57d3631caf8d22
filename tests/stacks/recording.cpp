#include "recording.h"

#include <algorithm>

#include "scorch/base/files.h"
#include "scorch/base/format.h"
#include "scorch/base/mapped_file.h"
#include "scorch/base/text.h"
#include "scorch/profile/profile_file.h"

namespace scorch::test {
namespace {

std::string stack_text(const Profile& profile, StackId stack) {
  std::vector<std::pair<StringId, size_t>> runs;
  for (; stack != StackId::Empty; stack = profile.stacks[stack].caller) {
    const Frame& frame = profile.frames[profile.stacks[stack].frame];
    if (frame.kind == FrameKind::Kernel) continue;
    if (runs.empty() || runs.back().first != frame.function) runs.emplace_back(frame.function, 0);
    ++runs.back().second;
  }
  std::string text;
  for (auto run = runs.rbegin(); run != runs.rend(); ++run) {
    const std::string_view name = profile.strings[run->first];
    text += run->second > 2    ? formatted("{}*{};", name, run->second)
            : run->second == 2 ? formatted("{0};{0};", name)
                               : formatted("{};", name);
  }
  return text;
}

bool matches(std::string_view text, std::string_view pattern) {
  const size_t gap = pattern.find("...");
  if (gap == std::string_view::npos) return text == pattern;
  if (!text.starts_with(pattern.substr(0, gap))) return false;
  for (size_t resume = gap; resume <= text.size(); ++resume) {
    if (matches(text.substr(resume), pattern.substr(gap + 3))) return true;
  }
  return false;
}

}  // namespace

Stacks::Stacks(const std::string& profile_path) : profile(read_profile(MappedFile{profile_path}.bytes())) {
  std::map<std::pair<ThreadId, StackId>, double> weights;
  double total = 0;
  for (const Sample& sample : profile.samples) {
    if (sample.count == 0) continue;
    weights[{sample.thread, sample.stack}] += static_cast<double>(sample.weight);
    total += static_cast<double>(sample.weight);
  }
  for (const auto& [key, weight] : weights) {
    shares_[formatted("{};{}", profile.strings[profile.threads[key.first].name],
                      stack_text(profile, key.second))] += weight / total;
  }
}

double Stacks::share_among(bool cut, std::string_view pattern) const {
  double sum = 0;
  for (const auto& [text, share] : shares_) {
    if ((text.find(kCutName) != std::string::npos) == cut && matches(text, pattern)) sum += share;
  }
  return sum;
}

std::string Stacks::problem_of(std::string_view module) const {
  for (const Module& row : profile.modules) {
    if (base_name(profile.strings[row.path]).starts_with(module))
      return std::string(profile.strings[row.problem]);
  }
  return "(no such module)";
}

std::ostream& operator<<(std::ostream& out, const Stacks& stacks) {
  std::vector<std::pair<double, std::string>> rows;
  for (const auto& [text, share] : stacks.shares_) rows.emplace_back(share, text);
  std::sort(rows.rbegin(), rows.rend());
  rows.resize(std::min<size_t>(rows.size(), 6));
  for (const auto& [share, text] : rows) out << formatted("{:.3f} {}\n", share, text);
  return out;
}

Stacks StackTest::run_then_read(const std::string& script, User user) {
  last = box.run(script, user);
  EXPECT_EQ(last.status, 0) << last.err;
  return Stacks{box.path("scorch.data")};
}

Stacks StackTest::record(const std::string& arguments, User user) {
  return run_then_read("scorch record " + arguments, user);
}

std::string fixture_path(const std::string& name) { return build_path("tests/stacks/fixtures/" + name); }

std::string why_not_built(const std::string& name) {
  return read_file(fixture_path(name + ".skipped")).value_or("");
}

}  // namespace scorch::test
