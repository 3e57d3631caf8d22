#include "hold/stack_copier.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <cstring>

#include "scorch/base/files.h"
#include "scorch/base/proc_maps.h"

namespace scorch::recorder {
namespace {

TEST(StackCopier, ReadsFromAFrameThatTheStackHasNotYetGrownInto) {
  const std::string maps = read_file("/proc/self/maps").value_or("");
  uint64_t bottom = 0, top = 0;
  for (const MapsLine& line : parse_maps(maps)) {
    if (line.path == "[stack]") std::tie(bottom, top) = std::pair{line.start, line.end};
  }
  ASSERT_NE(bottom, 0U);
  for (const uint64_t below : {24, 40'000}) {
    WholeStack stack;
    ASSERT_TRUE(StackCopier{}.copy({::getpid(), ::getpid()}, bottom - below, 4096, stack)) << below;
    ASSERT_EQ(stack.inner.size, top - bottom + below);
    EXPECT_EQ(std::memcmp(stack.inner.bytes().last(256).data(), reinterpret_cast<void*>(top - 256), 256), 0);
  }
}

}  // namespace
}  // namespace scorch::recorder
