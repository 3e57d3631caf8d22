#include <gmock/gmock.h>

#include "flame/layout.h"
#include "readers.h"
#include "scorch/base/text.h"
#include "support/run.h"

namespace scorch::test {
namespace {

using testing::HasSubstr;

TEST(FlameGraph, IsValidXmlWithOneScriptWhateverTheNames) {
  SKIP_WITHOUT_PROGRAM("xmllint");
  const Sandbox sandbox;
  for (const bool chart : {false, true}) {
    sandbox.write("f.svg", svg_of(hostile_profile(), {.chart = chart}));
    const Result result = sandbox.run(R"sh(xmllint --xpath 'count(//*[local-name()="script"])' f.svg)sh");
    EXPECT_EQ(std::string(trim(result.out)) + result.err, "1");
  }
}

TEST(FlameGraph, StatesUnitsTotalsAndQualityWithoutItsScript) {
  const std::string svg = svg_of(shop_profile());
  for (const char* part :
       {">./shop --orders 100</text>", "100.0 ms of wall-clock time; 90 samples, 95.6% complete",
        "peak-rss 2.5 MB", "<title>checkout(Cart&amp;) (50.0 ms, 50 samples, 50.00%)</title>",
        ">add_tax(int)</text>", ">kernel</text>"}) {
    EXPECT_THAT(svg, HasSubstr(part));
  }
  EXPECT_EQ(svg, svg_of(shop_profile()));
}

TEST(FlameGraph, ShortensANameToItsMostTellingPart) {
  EXPECT_EQ(exporters::fitted_name("ns::(anonymous namespace)::Table<int>::insert(std::string)", 16),
            "Table<>::insert");
  EXPECT_EQ(exporters::fitted_name("llvm::InstCombinePass::run()", 12), "InstCombine…");
  EXPECT_EQ(exporters::fitted_name("java/util/HashMap.resize", 16), "HashMap.resize");
  EXPECT_EQ(exporters::fitted_name("apply(ns::Some_long_type, char) [clone]", 12), "apply(ns::S…");
  EXPECT_EQ(exporters::fitted_name("<alloc::vec::Vec<T> as core::ops::Drop>::drop", 12), "Vec<>::drop");
  EXPECT_EQ(exporters::fitted_name("core::cmp::<impl core::cmp::Ord for u64>::cmp", 10), "u64::cmp");
  EXPECT_EQ(exporters::fitted_name("std::panic::catch_unwind::<main::{closure#0}>", 14), "catch_unwind");
  EXPECT_EQ(exporters::fitted_name("java/lang/Thread.<init>", 14), "Thread.<init>");
  EXPECT_EQ(exporters::fitted_name("com.shop.books.Ledger.total", 14), "Ledger.total");
  EXPECT_EQ(exporters::fitted_name("libz.so.1+0x2c10530", 14), "libz.so.1+0x2…");
}

TEST(FlameGraph, DrawsTheWidestBoxesWhenNamesAreTooLongForAll) {
  ProfileBuilder builder;
  builder.profile().events.add({.name = "samples", .unit = Unit::Samples});
  for (uint64_t weight = 1001; weight <= 2500; ++weight) {
    const FrameId frame =
        builder.intern(Frame{.function = builder.intern(std::to_string(weight) + std::string(390, '<'))});
    builder.profile().samples.push_back(
        {.weight = weight, .thread = builder.intern(Thread{}), .stack = builder.intern({}, frame)});
  }
  const std::string svg = svg_of(std::move(builder).finish());
  EXPECT_LT(svg.size(), 700'000U);
  EXPECT_THAT(svg, testing::AllOf(HasSubstr("<title>2500&lt;"), HasSubstr("(2,200 samples"),
                                  testing::Not(HasSubstr("(2,000 samples"))));
}

TEST(FlameGraph, TellsCalleesTooNarrowToDrawFromOwnTime) {
  const std::vector<exporters::Box> drawn{{.width = 100, .self = 10},
                                          {.start = 30, .width = 20, .self = 20, .depth = 1}};
  EXPECT_THAT(find_crowds(drawn, exporters::PictureKind::Graph),
              testing::ElementsAre(testing::FieldsAre(50, 40, 0), testing::FieldsAre(0, 30, 0)));
}

TEST(FlameGraph, NamesTheHeaviestLineOfABoxInAChart) {
  ProfileBuilder builder;
  builder.profile().events.add({.name = "samples", .unit = Unit::Samples});
  uint64_t address = 0;
  for (const auto& [line, weight] : {std::pair{10U, 4U}, {20, 3}, {30, 1}, {20, 3}}) {
    const Frame frame{++address, builder.intern("work"), {}, builder.intern("work.c"), line};
    builder.profile().samples.push_back(
        {address, weight, builder.intern(Thread{}), builder.intern({}, builder.intern(frame))});
  }
  const Profile profile = std::move(builder).finish();
  exporters::Picture picture{.strings = &profile.strings, .labels = {{}}};
  for (const Frame& frame : profile.frames) picture.labels.add({frame.function, {}, frame.file, frame.line});
  add_chart_boxes(profile, {}, picture);
  ASSERT_EQ(picture.boxes.size(), 2U);
  EXPECT_EQ(picture.labels[picture.boxes[1].label].line, 20U);
}

TEST(FlameGraph, ColoursEachLanguageAndNamesItInTheLegend) {
  Profile profile = shop_profile();
  for (const auto& [kind, name] : {std::pair{FrameKind::Python, ">Python<"},
                                   {FrameKind::Java, ">Java<"},
                                   {FrameKind::JavaScript, ">JavaScript<"}}) {
    EXPECT_THAT(svg_of(profile), testing::Not(HasSubstr(name)));
    profile.frames[FrameId{}].kind = kind;
    EXPECT_THAT(svg_of(profile), HasSubstr(name));
  }
}

TEST(FlameGraph, DiffGivesAVanishedPathItsRoom) {
  DiffTree tree{.event = {"cpu-clock", Unit::Nanoseconds}};
  tree.nodes = {{{}, {4e6, 3e6}},
                {{2e6, 0}, {2e6, 0}, tree.strings.add("gone"), 0, 1},
                {{1e6, 2e6}, {1e6, 2e6}, tree.strings.add("slower"), 0, 1},
                {{1e6, 1e6}, {1e6, 1e6}, tree.strings.add("steady"), 0, 1}};
  Output out;
  write_diff_flame_graph(tree, {}, {.width = 524}, out);
  EXPECT_THAT(out.text(),
              testing::ContainsRegex("gone .2.0 ms before, 0 ns after: vanished.</title><rect x=\"12.0\" "
                                     "y=\"[0-9]+\" width=\"142.4\""));  // 2 of 4 + 3 ms
  EXPECT_THAT(out.text(), HasSubstr("slower (1.0 ms before, 2.0 ms after: grew)"));
  EXPECT_THAT(out.text(), HasSubstr("steady (1.0 ms before, 1.0 ms after: same"));
}

}  // namespace
}  // namespace scorch::test
