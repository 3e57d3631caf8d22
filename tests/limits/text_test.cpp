#include "capped.h"
#include "scorch/base/format.h"

namespace scorch::test {
namespace {

using testing::HasSubstr;

constexpr size_t kLineBytes = size_t{16} << 20, kDepth = size_t{1} << 20;
const std::string kHeader = "app 7 1.000000: 1 cycles:\n", kFrame = "\t1 f (/app)\n";

class TextLimits : public Capped {
 protected:
  void SetUp() override { SKIP_WITHOUT_PROGRAM("zstd"); }

  void expect_text_refused(const std::string& text, const char* limit) const {
    expect_file_refused(text, limit);
    expect_refusal("gzip -1 < input > packed; scorch report -i packed", limit);
  }
};

TEST_F(TextLimits, TheLengthOfALine) {
  const std::string name(kLineBytes + (1 << 19), 'f');
  expect_text_refused(name + " 1\n", "limit of 16 MB");
  expect_text_refused("a 1\n" + name + " 1\n", "limit of 16 MB");
  expect_text_refused(kHeader + "\t1 " + name + " (/app)\n", "limit of 16 MB");
}

TEST_F(TextLimits, TheDepthOfAStack) {
  expect_text_refused(repeated("f;", kDepth) + "f 1\n", "limit of 1048576 frames");
  expect_text_refused(kHeader + repeated(kFrame, kDepth + 1), "limit of 1048576 frames");
  box.write("deepest", repeated("f;", kDepth - 1) + "f 7\n");
  EXPECT_THAT(run("scorch report -i deepest").out, HasSubstr("7 samples"));
}

TEST_F(TextLimits, EventsAndWeights) {
  std::string events;
  for (int event = 0; event <= 256; ++event)
    events += formatted("app 7 1.000000: 1 e{}:\n{}\n", event, kFrame);
  expect_text_refused(events, "limit of 256");
  expect_text_refused(formatted("a {}\nb 1\n", UINT64_MAX), "more than 64 bits");
  expect_text_refused(formatted("app 7 1.000000: {} cycles:\n{}\n{}{}", UINT64_MAX, kFrame, kHeader, kFrame),
                      "more than 64 bits");
}

TEST_F(TextLimits, Compression) {
  box.write("same", repeated(std::string(size_t{8} << 20, 'f') + " 1\n", 10));
  expect_refusal("zstd -q same; scorch report -i same.zst", "expands more than 10000 times");
  expect_refusal("echo 'a 1' | zstd --long=28 | scorch report -i -", "limit of 128 MB");
}

// Each piece expands less than 10,000 times, and the whole would take gigabytes.
TEST_F(TextLimits, MemoryForEachStoredByte) {
  box.write("samples", repeated("a 7 1.000000: 1 e: 1 f (x)\n", 10'000));
  expect_refusal("zstd -q samples; cat $(yes samples.zst | head -50000) > many; scorch report -i many",
                 "more than 200 times its size");
  std::string stacks;
  for (int root = 0; root < 1000; ++root) stacks += formatted("{};{}f 1\n", root, repeated("f;", 20'000));
  box.write("stacks", stacks);
  expect_refusal("zstd -q stacks; scorch report -i stacks.zst", "more than 200 times its size");
}

TEST_F(TextLimits, AnOrdinaryLargeInputIsRead) {
  const Result result = run(R"(seq -f 'app 7 %.6f: 1 cycles: 1 f (/app)' 500000 | zstd > large
    scorch flame -i large && scorch report -i large)");
  EXPECT_THAT(result.out, HasSubstr("500,000 samples")) << result.err;
}

}  // namespace
}  // namespace scorch::test
