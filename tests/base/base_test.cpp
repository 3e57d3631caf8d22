#include <gmock/gmock.h>

#include <atomic>

#include "scorch/base/byte_cursor.h"
#include "scorch/base/mapped_file.h"
#include "scorch/base/numbers.h"
#include "scorch/base/output.h"
#include "scorch/base/parallel.h"
#include "scorch/base/paths.h"
#include "scorch/base/text.h"
#include "support/run.h"

namespace scorch {
namespace {

TEST(ByteCursor, ReadsBackWhatWasAppendedAndNoMore) {
  std::string data;
  append_varint(data, UINT64_MAX);
  append_signed_varint(data, INT64_MIN);
  append_string(data, "text");
  ByteCursor cursor{as_bytes(data)};
  EXPECT_EQ(cursor.varint(), UINT64_MAX);
  EXPECT_EQ(cursor.signed_varint(), INT64_MIN);
  EXPECT_THROW(cursor.checked_count(3, 2), TruncatedError);
  EXPECT_EQ(cursor.string(), "text");
  EXPECT_THROW(cursor.read<uint8_t>(), TruncatedError);
}

TEST(Text, SpellsOutControlsAndReplacesInvalidBytes) {
  EXPECT_EQ(printable("a\x1b[0m\n\xc2\x9b"), "a\\x1b[0m\\x0a\\x9b");
  EXPECT_EQ(printable("caf\xc3\xa9 \xff \xe2\x82"), "caf\u00e9 \ufffd \ufffd");
}

TEST(Text, DropsOnlyALeadingByteOrderMark) {
  EXPECT_EQ(without_byte_order_mark("\ufeffx\ufeff"), "x\ufeff");
  EXPECT_EQ(without_byte_order_mark("\xef\xbb"), "\xef\xbb");
}

TEST(Text, SuggestsNearNames) {
  EXPECT_THAT(similar_names("Reprot", {"record", "report", "flame"}, 1), testing::ElementsAre("report"));
  EXPECT_THAT(similar_names("zzzzzz", {"record", "report"}), testing::IsEmpty());
}

TEST(Numbers, AreTheWholeText) {
  EXPECT_EQ(parse_decimal_or_hex("60"), 60U);
  EXPECT_EQ(parse_decimal_or_hex("0X3c"), 60U);
  EXPECT_EQ(parse_real("2.5e-1"), 0.25);
  for (const char* wrong : {"", "0x", "3c", "1 ", "inf", "nan"}) {
    EXPECT_EQ(parse_decimal_or_hex(wrong), std::nullopt) << wrong;
    EXPECT_EQ(parse_real(wrong), std::nullopt) << wrong;
  }
}

TEST(Paths, GiveAFolderThatANameCanFollow) {
  EXPECT_EQ(folder_of("/a/b"), "/a/");
  EXPECT_EQ(folder_of("/b"), "/");
  EXPECT_EQ(folder_of("b"), "./");
}

TEST(Output, LeavesTheOldFileUnlessCommitted) {
  const test::Sandbox box;
  box.write("file", "old");
  {
    Output out = Output::to_path(box.path("file"));
    out.write("new");
    out.flush();
  }
  EXPECT_EQ(box.run("ls; cat file").out, "file\nold");
}

TEST(Output, KeepsSmallAndLargeWritesInOrder) {
  const test::Sandbox box;
  const std::string large(1 << 20, 'x');
  Output out = Output::to_path(box.path("file"));
  for (const std::string& part : {std::string("a"), large, std::string("z")}) out.write(part);
  out.commit();
  EXPECT_TRUE(box.read("file") == "a" + large + "z");
}

TEST(Output, FollowsOnlyOurOwnSymlinks) {
  SKIP_UNLESS_ROOT();
  const test::Sandbox box;
  box.write("victim", "kept");
  ASSERT_EQ(box.run("ln -s victim planted", test::User::Ordinary).status, 0);
  ASSERT_EQ(box.run("ln -s wanted ours").status, 0);
  box.write("planted", "a");
  box.write("ours", "b");
  EXPECT_EQ(box.read("victim"), "kept");
  EXPECT_EQ(box.read("wanted"), "b");
}

TEST(MappedFile, RefusesAFifoWithoutBlocking) {
  const test::Sandbox box;
  ASSERT_EQ(box.run("mkfifo pipe").status, 0);
  EXPECT_THROW(MappedFile{box.path("pipe")}, Error);
}

TEST(Parallel, RunsEachJobOnceAndPassesOnFailure) {
  std::atomic<size_t> sum{0};
  parallel_for(100, [&](size_t index) { sum += index; });
  EXPECT_EQ(sum, 4950U);
  EXPECT_THROW(parallel_for(9, [](size_t) { fail("no"); }), Error);
}

}  // namespace
}  // namespace scorch
