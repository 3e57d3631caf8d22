// The files in released/ were written by scorch 0.1.0, as was the folded text beside each. The recorded
// program is gone, so the capture's frames in it have no names.

#include <gmock/gmock.h>

#include "scorch/base/files.h"
#include "support/run.h"

namespace scorch::test {
namespace {

using testing::HasSubstr;

class ReleasedFiles : public testing::TestWithParam<std::string> {};

TEST_P(ReleasedFiles, GiveTheStacksAndWeightsThatTheyGaveThen) {
  const Sandbox box;
  const std::string file = source_path("tests/export_cli/released/shop." + GetParam());
  box.copy_in(file);
  const Result result = box.run("scorch export --format folded -o - -i shop." + GetParam());
  EXPECT_EQ(result.out, read_file(file + ".folded").value()) << result.err;
  const std::string report = box.run("scorch report -i shop." + GetParam()).out;
  EXPECT_THAT(report, HasSubstr("31 samples"));
  EXPECT_THAT(report, HasSubstr("peak-rss"));
}

INSTANTIATE_TEST_SUITE_P(, ReleasedFiles, testing::Values("capture", "profile"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace scorch::test
