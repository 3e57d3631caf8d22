#include "recording.h"

#include <algorithm>

#include "scorch/base/files.h"
#include "scorch/load/load.h"

namespace scorch::test {

Recording::Recording(const std::string& path) {
  Loaded loaded = load_profile(path);
  profile = std::move(loaded.profile);
  warnings = std::move(loaded.warnings);
  std::vector<std::string> stacks(profile.stacks.size());
  for (size_t id = 1; id < stacks.size(); ++id) {
    const StackNode node = profile.stacks[static_cast<StackId>(id)];
    stacks[id] = stacks[index_of(node.caller)] + ';' +
                 std::string(profile.strings[profile.frames[node.frame].function]);
  }
  for (const Sample& sample : profile.samples)
    lines_.push_back(std::string(profile.strings[profile.threads[sample.thread].name]) +
                     stacks[index_of(sample.stack)]);
}

double Recording::weight(const std::vector<std::string>& parts, size_t event) const {
  double sum = 0;
  for (size_t i = 0; i < lines_.size(); ++i) {
    const auto has = [&](const std::string& part) { return lines_[i].find(part) != std::string::npos; };
    if (index_of(profile.samples[i].event) == event && std::all_of(parts.begin(), parts.end(), has))
      sum += static_cast<double>(profile.samples[i].weight);
  }
  return sum;
}

double Recording::total(std::string_view name) const {
  for (const Total& total : profile.totals) {
    if (total.name == name) return static_cast<double>(total.value);
  }
  ADD_FAILURE() << "the profile has no total named " << name;
  return 0;
}

void RecordTest::SetUp() {
  SKIP_WITHOUT_PERF();
  if (user() == User::Ordinary && std::stoi(read_file("/proc/sys/kernel/perf_event_paranoid").value()) > 2)
    GTEST_SKIP() << "kernel.perf_event_paranoid refuses ordinary users";
  box_.copy_in(build_path("tests/record_cli/subject"));
}

bool RecordTest::sees_kernel() const {
  return run("scorch doctor | grep -q '^ok *kernel stacks'").status == 0;
}

Result RecordTest::run(const std::string& script) const {
  return box_.run(
      "await() { for _ in {1..3000}; do [ -e \"$1\" ] && return; sleep 0.01; done; exit 90; }\n"
      "ulimit -c 0; trap 'kill -9 $(jobs -p) 2>/dev/null' EXIT\n" +
          script,
      user());
}

Recording RecordTest::record(const std::string& script) {
  const Result result = run(script);
  EXPECT_EQ(result.status, 0) << result.err;
  messages_ = result.err;
  return read();
}

std::vector<User> distinct_users() {
  return is_root() ? std::vector{User::Current, User::Ordinary} : std::vector{User::Current};
}

}  // namespace scorch::test
