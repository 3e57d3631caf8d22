#include "scorch/base/signal_free_thread.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include "scorch/base/mapped_file.h"
#include "support/run.h"

namespace scorch {
namespace {

TEST(SignalFreeThread, SurvivesReadingAMappedFileThatHasBeenCut) {
  read_zeros_from_truncated_files();
  const test::Sandbox box;
  const std::string path = box.write("binary", "content");
  const MappedFile file(path);
  ASSERT_EQ(::truncate(path.c_str(), 0), 0);
  char first = 'x';
  signal_free_thread([&] { first = as_text(file.bytes()).front(); }).join();
  EXPECT_EQ(first, '\0');
}

}  // namespace
}  // namespace scorch
