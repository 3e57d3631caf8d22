#include "scorch/importers/pprof.h"

#include "imported.h"
#include "scorch/base/mapped_file.h"
#include "support/error_of.h"
#include "support/run.h"

namespace scorch::importers {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string two_stacks() {
  return std::string(
      as_text(MappedFile(test::source_path("tests/importers/corpus/pprof/two_stacks")).bytes()));
}

TEST(Pprof, ReadsPackedAndRepeatedFieldsInlinedCallsAndLabels) {
  const Imported pprof(read_pprof(as_bytes(two_stacks())));
  EXPECT_THAT(pprof.stacks(), ElementsAre("[unknown];host@app@:9;leaf@app@:4/i 70", "[unknown] 30"));
  EXPECT_EQ(pprof.header(), "app|-1/-1|-1|cpu-clock|70");
  EXPECT_EQ(pprof.profile.events.front().kind, EventKind::CpuTime);
}

TEST(Pprof, ACutFileIsRefusedWhereverItEnds) {
  const std::string whole = two_stacks();
  for (size_t size = 0; size < whole.size(); ++size)
    EXPECT_THAT(test::error_of([&] { read_pprof(as_bytes(whole.substr(0, size))); }), HasSubstr("damaged"))
        << size;
}

TEST(Pprof, NegativeValuesAreRefused) {
  const std::string minus_one = "\x12\x0b\x10" + std::string(9, '\xff') + '\x01';
  EXPECT_THAT(test::error_of([&] { read_pprof(as_bytes(two_stacks() + minus_one)); }),
              HasSubstr("scorch diff"));
}

TEST(Pprof, TextDoesNotPassForOne) {
  EXPECT_TRUE(is_pprof(as_bytes(two_stacks())));
  for (const std::string_view text : {"", "\n\nmain;a 1\nmain;b 2\n", "Hello 1\nHP;x 2\n", "PPPPPP 1\n"})
    EXPECT_FALSE(is_pprof(as_bytes(text))) << text;
}

}  // namespace
}  // namespace scorch::importers
