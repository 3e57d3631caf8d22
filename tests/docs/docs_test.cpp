#include <glob.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <algorithm>

#include "scorch/base/files.h"
#include "scorch/base/text.h"
#include "support/run.h"

namespace scorch::test {
namespace {

struct Page {
  std::string prose;     // outside code blocks and code spans
  std::string commands;  // the sh blocks, in order
  std::vector<std::string> anchors;
};

// As GitHub makes it from a heading.
std::string anchor_of(std::string_view heading) {
  std::string anchor = lower_case(trim(heading.substr(heading.find(' '))));
  std::replace(anchor.begin(), anchor.end(), ' ', '-');
  std::erase_if(anchor, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-' && c != '_'; });
  return anchor;
}

Page read_page(const std::string& path) {
  const std::string text = read_file(path).value();
  Page page;
  std::string_view fence;
  for (const std::string_view line : split(text, '\n')) {
    if (trim(line).starts_with("```")) {
      fence = fence.empty() ? trim(line) : "";
    } else if (fence == "```sh") {
      page.commands.append(line) += '\n';
    } else if (fence.empty()) {
      if (line.starts_with('#')) page.anchors.push_back(anchor_of(line));
      const auto spans = split(line, '`');
      for (size_t i = 0; i < spans.size(); i += 2) page.prose += spans[i];
    }
  }
  return page;
}

std::vector<std::string> page_paths() {
  glob_t found{};
  ::glob(source_path("{,docs/}*.md").c_str(), GLOB_BRACE, nullptr, &found);
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  ::globfree(&found);
  return paths;
}

std::vector<std::string> pages_with_commands() {
  auto paths = page_paths();
  std::erase_if(paths, [](const std::string& path) { return read_page(path).commands.empty(); });
  return paths;
}

class Commands : public testing::TestWithParam<std::string> {};

TEST_P(Commands, RunAsShown) {
  SKIP_WITHOUT_PERF();
  const Sandbox sandbox;
  sandbox.copy_in(build_path("demo/app"));
  const Result result = sandbox.run("set -eux -o pipefail\n" + read_page(GetParam()).commands);
  EXPECT_EQ(result.status, 0) << result.err;
}

INSTANTIATE_TEST_SUITE_P(Page, Commands, testing::ValuesIn(pages_with_commands()), [](const auto& each) {
  std::string name(split(base_name(each.param), '.')[0]);
  std::replace(name.begin(), name.end(), '-', '_');
  return name;
});

TEST(Manual, HasNoBrokenLink) {
  size_t links = 0;
  for (const std::string& path : page_paths()) {
    const std::string prose = read_page(path).prose;
    for (size_t at = 0; (at = prose.find("](", at)) != std::string::npos;) {
      at += 2;
      const std::string link = prose.substr(at, prose.find(')', at) - at);
      if (link.find("://") != std::string::npos) continue;
      ++links;
      const auto parts = split(link, '#');
      const std::string target =
          parts[0].empty() ? path : path.substr(0, path.rfind('/') + 1).append(parts[0]);
      if (::access(target.c_str(), F_OK) != 0) {
        ADD_FAILURE() << path << " links to " << link << ", which does not exist";
      } else if (parts.size() > 1) {
        EXPECT_THAT(read_page(target).anchors, testing::Contains(parts[1])) << path << " links to " << link;
      }
    }
  }
  EXPECT_GT(links, 0U);
}

TEST(Manual, HasACurrentCommandReference) {
  const Result result = Sandbox().run("diff " + shell_quoted(source_path("docs/commands.md")) + " " +
                                      shell_quoted(build_path("src/reference/commands.md")));
  EXPECT_EQ(result.status, 0) << result.out << result.err << "run: scripts/build update-docs";
}

}  // namespace
}  // namespace scorch::test
