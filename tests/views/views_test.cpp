#include <gmock/gmock.h>

#include "analysis/test_profile.h"
#include "disassembler.h"
#include "scorch/analysis/names.h"
#include "scorch/views/annotation.h"
#include "scorch/views/page_parts.h"
#include "scorch/views/report.h"
#include "scorch/views/top_text.h"
#include "support/run.h"

namespace scorch::test {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string report_text(const Profile& profile, const ReportOptions& options, const Screen& screen = {}) {
  Output out;
  write_report(apply_filter(profile, {}), options, screen, out);
  return out.text();
}

std::string annotation_text(const Profile& profile, const AnnotateOptions& options) {
  Output out;
  write_annotation(apply_filter(profile, {}), find_function(profile, "f"), options, {}, out);
  return out.text();
}

TEST(FitName, GivesUpTemplateArgumentsThenParametersThenScopes) {
  const std::string name = "std::vector<std::pair<int, long>>::insert(std::pair<int, long> const&)";
  EXPECT_EQ(fit_name(name, name.size()), name);
  EXPECT_EQ(fit_name(name, 65), "std::vector<std::pair<>>::insert(std::pair<int, long> const&)");
  EXPECT_EQ(fit_name(name, 45), "std::vector<>::insert(std::pair<> const&)");
  EXPECT_EQ(fit_name(name, 30), "std::vector<>::insert(...)");
  EXPECT_EQ(fit_name(name, 16), "...::insert(...)");
  EXPECT_EQ(fit_name("alloc::collections::btree::search", 24), "...::btree::search");
  EXPECT_EQ(fit_name("<alloc::Vec<T> as core::ops::Drop>::drop", 24), "alloc::Vec<T>::drop");
}

TEST(FitName, CountsCellsAndCutsBetweenCharacters) {
  EXPECT_EQ(display_width("a漢é"), 4);
  EXPECT_EQ(fit_name("漢字漢字漢字", 8), "...漢字");
  EXPECT_EQ(fit_text("漢字漢字漢字", 8), "漢字...");
}

TEST(Report, ShowsTimesBesideShares) {
  Profile profile = make_profile({{"main;f", 3'000'000}, {"main", 1'000'000}});
  profile.events.front() = {"cpu-clock", Unit::Nanoseconds};
  EXPECT_THAT(report_text(profile, {}), HasSubstr("self%    self  total%   total  module  function\n"
                                                  "75.0%  3.0 ms   75.0%  3.0 ms  app     f\n"
                                                  "25.0%  1.0 ms    100%  4.0 ms  app     main\n"));
}

TEST(Report, NoLineOfATableIsWiderThanTheScreen) {
  std::string stack;
  for (int depth = 0; depth < 300; ++depth)
    stack += formatted("n{}::{}<int>(long)@{};", depth, std::string(90, 'x'), depth + 1);
  for (const ReportOptions& options :
       {ReportOptions{}, {.by = Grouping::Line}, {.tree = true}, {.tree = true, .inverted = true}}) {
    const std::string text = report_text(make_profile({{stack}}), options, {.columns = 60});
    for (const std::string_view line : split(std::string_view(text).substr(text.find("\n\n")), '\n'))
      EXPECT_LE(line.size(), 60) << line;
  }
}

TEST(Report, AThreadsNameCannotBreakALineOrReachTheTerminal) {
  const Profile profile = make_profile({{"f", 1, "a\nb\x1b[2J\xff"}});
  for (const std::string& text :
       {report_text(profile, {.by = Grouping::Thread}), report_text(profile, {.tree = true}),
        top_text(profile, "", Grouping::Thread, 5, {})}) {
    EXPECT_THAT(text, HasSubstr("  a\\x0ab\\x1b[2J\ufffd\n"));
  }
}

TEST(Report, NamesTheModuleBehindCutStacksAndTheShareInferred) {
  Profile profile = make_profile({{"[cut];f", 1}, {"main;f", 3}});
  profile.frames.front().kind = FrameKind::Cut;
  profile.samples[0].end = StackEnd::NoUnwindInfo;
  profile.samples[1].end = StackEnd::Inferred;
  const std::string text = report_text(profile, {});
  EXPECT_THAT(text, HasSubstr("75.0% inferred"));
  EXPECT_THAT(text, HasSubstr("  /bin/app: 25.0% of stacks cut (no unwind information)\n    remedy: build "
                              "the code with -fasync"));
}

TEST(Report, ListsAFaultThatCostNoNamesButTheSummaryOnlyOneThatDid) {
  Profile profile = make_profile({{"a;b;c;d;e;f;g;h;i;j;k;l;m;n;o;p;q;r;s;t;u;leaf"}});
  profile.modules.back().problem = profile.strings.add("start node with --perf-prof");
  const auto summary = [&] {
    Output out;
    write_summary(profile, {}, out);
    return out.text();
  };
  EXPECT_THAT(report_text(profile, {}), HasSubstr("  /bin/app: start node with --perf-prof\n"));
  EXPECT_THAT(summary(), Not(HasSubstr("--perf-prof")));
  profile.frames.back().unnamed = true;
  EXPECT_THAT(summary(),
              HasSubstr("100% of samples in unnamed code\n    remedy: start node with --perf-prof\n"));
}

TEST(Annotation, ShowsEachLinesShareAndWhatIsInlinedThere) {
  const Sandbox box;
  box.write("app.c",
            "\xef\xbb\xbfint g() { return 1; }\r\nvoid f() {\r\n\tg();\r\n\th(); // \x1b[2J\r\n}\r\n" +
                std::string(40, '\n') + "far\n");
  const Profile profile = make_profile({{"f@3", 1}, {"f@3;+g@1", 5}, {"f@4;h", 2}, {"f@46", 2}});
  const std::string text = annotation_text(profile, {.source_folders = {box.path()}});
  EXPECT_THAT(text, HasSubstr("                        2  void f() {\n"
                              "60.0%     6   60.0%     3      g();\n"
                              "50.0%     5             |      inlined g at app.c:1:  int g() { return 1; }\n"
                              "              20.0%     4      h(); // \\x1b[2J\n"));
  EXPECT_THAT(text, HasSubstr("...\n"));
  EXPECT_THAT(text, HasSubstr("20.0%     2   20.0%    46  far\n"));
  EXPECT_THAT(annotation_text(profile, {.whole = true, .source_folders = {box.path()}}),
              Not(HasSubstr("...\n")));
}

TEST(Annotation, KeepsTheLineNumbersWhenTheSourceIsMissingShortOrAPipe) {
  const Sandbox box;
  const Profile profile = make_profile({{"f@30", 1}});
  const auto expect_warning = [&](const char* warning) {
    const std::string text = annotation_text(profile, {.source_folders = {box.path()}});
    EXPECT_THAT(text, HasSubstr(warning));
    EXPECT_THAT(text, HasSubstr("100%    30\n"));
  };
  expect_warning("the source /src/app.c is missing");
  ASSERT_EQ(box.run("mkfifo app.c; mkdir src").status, 0);
  expect_warning("the source /src/app.c is missing");
  box.write("src/app.c", "one line\n");
  expect_warning("has changed: it has fewer lines");
}

TEST(Excerpts, OfJitCodeNeedNoBinary) {
  const Sandbox box;
  box.write("app.c", "one line\n");
  Profile profile = make_profile({{"f@1"}});
  profile.modules.back().path = profile.strings.add(box.path("gone"));
  const auto notes = [&] { return read_source_excerpts(profile, {.source_folders = {box.path()}}).notes; };
  EXPECT_THAT(notes(), testing::ElementsAre(HasSubstr("the binary")));
  profile.frames.back().kind = FrameKind::Jit;
  EXPECT_THAT(notes(), testing::IsEmpty());
}

// Lists a function `f` written in assembly.
std::string disassembled(const char* compiler, const char* code, const std::vector<uint64_t>& known_offsets) {
  const Sandbox box;
  box.write(
      "f.s",
      formatted(
          ".text\n.type g,%function\ng: ret\n.size g,.-g\n.globl f\n.type f,%function\nf: {}\n.size f,.-f\n",
          code));
  EXPECT_EQ(box.run(formatted("{} -nostdlib -static -Wl,-e,f f.s -o f", compiler)).status, 0);
  const elf::ElfFile binary(box.path("f"));
  const elf::SymbolIndex symbols(binary);
  const elf::Symbol& f = *symbols.find(binary.entry());
  std::vector<uint64_t> known;
  for (const uint64_t offset : known_offsets) known.push_back(f.start + offset);
  std::string text;
  for (const Instruction& instruction : disassemble(binary, symbols, f.start, f.end, known))
    text += instruction.text + "; ";
  return text;
}

TEST(Disassembler, ResumesX86OnlyWhereAnInstructionIsKnownToStart) {
  if (kHostArch != Arch::X86_64) GTEST_SKIP() << "needs an x86-64 assembler";
  EXPECT_THAT(disassembled("cc", "call g; .byte 0x06; nop; nop; ret", {8}),
              testing::MatchesRegex("call +0x[0-9a-f]+ <g>; .3 bytes not decoded.; ret; "));
}

TEST(Disassembler, ReadsAarch64OnAnyMachine) {
  SKIP_WITHOUT_PROGRAM("aarch64-linux-gnu-gcc");
  EXPECT_THAT(disassembled("aarch64-linux-gnu-gcc", "bl g; .inst 0xffffffff; ret", {}),
              testing::MatchesRegex("bl +#?0x[0-9a-f]+ <g>; .4 bytes not decoded.; ret; "));
}

}  // namespace
}  // namespace scorch::test
