#include "scorch/resolve/resolver.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include "scorch/base/clock.h"
#include "scorch/base/error.h"
#include "scorch/capture/chain.h"
#include "support/run.h"

namespace scorch {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class ResolverTest : public testing::Test {
 protected:
  ResolverTest() {
    resolver.write(
        capture::Session{.start_ns = 1, .start_unix_ns = now_ns(CLOCK_REALTIME), .events = {{"cycles"}}});
  }

  void sample(capture::Task task, std::vector<uint64_t> user, std::vector<uint64_t> kernel = {}) {
    resolver.write(capture::Sample{
        .time_ns = ++time, .task = task, .period = 1, .kernel_chain = kernel, .user_chain = user});
  }

  // Each sample as "thread: leaf (module) caller (module) ...".
  std::vector<std::string> take() {
    profile = resolver.take_profile();
    std::vector<std::string> texts;
    for (const auto& row : profile.samples) {
      std::string text = formatted("{}:", profile.strings[profile.threads[row.thread].name]);
      for (StackId stack = row.stack; stack != StackId::Empty; stack = profile.stacks[stack].caller) {
        const Frame& frame = profile.frames[profile.stacks[stack].frame];
        text += formatted(" {} ({})", profile.strings[frame.function],
                          profile.strings[profile.modules[frame.module].path]);
      }
      texts.push_back(text);
    }
    return texts;
  }

  Resolver resolver;
  Profile profile;
  uint64_t time = 1;
};

TEST(Resolver, LetsGoOfABinaryThatRanOnceAndKeepsOneThatRunsAgain) {
  struct Pins : capture::PinnedFiles {
    std::shared_ptr<const MappedFile> file(const capture::Mapping& mapping) const override {
      return mapping.path == "/once" ? once : again;
    }
    std::optional<capture::ProcessView> process(int32_t) const override { return std::nullopt; }
    std::shared_ptr<const MappedFile> once = std::make_shared<const MappedFile>("/proc/self/exe");
    std::shared_ptr<const MappedFile> again = std::make_shared<const MappedFile>("/proc/self/exe");
  } pins;
  Resolver resolver({.pinned = &pins});
  resolver.write(capture::Session{.start_ns = 1, .events = {{"cycles"}}});
  for (const int32_t pid : {1, 2, 3}) {
    resolver.write(capture::Mapping{2, pid, 0x1000, 0x1000, 0, pid == 1 ? "/once" : "/again"});
    resolver.write(capture::Exit{3, {pid, pid}});
  }
  const auto held_after_minute = [&](uint64_t minute) {
    resolver.write(capture::End{minute * 60 * kNsPerSecond});
    resolver.take_profile();
    return std::pair(pins.once.use_count() > 1, pins.again.use_count() > 1);
  };
  EXPECT_EQ(held_after_minute(1), std::pair(false, true));
  EXPECT_EQ(held_after_minute(2), std::pair(false, false));
}

TEST_F(ResolverTest, NamesTheKernelAndItsModulesEvenFromLaterRecords) {
  sample({0, 0}, {}, {0xffffffffc0000010, 0xffffffff81000020, 0xffffffffc1000008});
  resolver.write(capture::KernelSymbol{0xffffffffc0000000, 0x20, "ext4_write.isra.0", "ext4"});
  resolver.write(capture::KernelSymbol{0xffffffff81000000, 0x20, "ends_in_a_call"});
  resolver.write(capture::KernelSymbol{0xffffffff81000020, 0x20, "neighbour"});
  resolver.write(capture::Mapping{.start = 0xffffffffc1000000, .length = 0x1000, .path = "/lib/nvme.ko"});
  EXPECT_THAT(
      take(),
      ElementsAre(
          "swapper: ext4_write ([ext4]) ends_in_a_call ([kernel.kallsyms]) [nvme.ko] (/lib/nvme.ko)"));
}

TEST_F(ResolverTest, AForkKeepsMappingsAndAnExecDropsThem) {
  resolver.write(capture::Comm{1, {7, 7}, "parent"});
  resolver.write(capture::Mapping{.pid = 7, .start = 0x1000, .length = 0x1000, .path = "/gone/a (deleted)"});
  resolver.write(capture::Fork{1, {8, 8}, {7, 7}});
  sample({8, 8}, {0x1010});
  resolver.write(capture::Comm{3, {8, 8}, "child", true});
  sample({8, 8}, {0x1010});
  sample({7, 7}, {0x1010, 0x9999});
  EXPECT_THAT(take(), ElementsAre("parent: [a] (/gone/a)", "child: [unknown] ()",
                                  "parent: [a] (/gone/a) [cut] (/gone/a)"));
  EXPECT_THAT(resolver.missing_binaries(), ElementsAre("/gone/a"));
}

TEST_F(ResolverTest, EachProfileHasOnlyItsOwnSamplesAndGoesOnFromTheLast) {
  resolver.write(capture::Mapping{.pid = 7, .start = 0x1000, .length = 0x1000, .path = "/gone/a"});
  sample({7, 7}, {0x1010});
  ASSERT_EQ(take().size(), 1U);
  const uint64_t end_ns = profile.info.start_clock_ns + profile.info.duration_ns;
  sample({7, 7}, {0x1020, 0x1011});
  EXPECT_THAT(take(), ElementsAre(":7: [a] (/gone/a) [a] (/gone/a)"));
  EXPECT_EQ(profile.info.start_clock_ns, end_ns);
}

TEST_F(ResolverTest, LetsGoOfBinariesThatNothingMapsAnyMore) {
  struct Pins : capture::PinnedFiles {
    std::shared_ptr<const MappedFile> file(const capture::Mapping&) const override { return held; }
    std::optional<capture::ProcessView> process(int32_t) const override { return std::nullopt; }
    std::shared_ptr<const MappedFile> held = std::make_shared<const MappedFile>("/proc/self/exe");
  } pins;
  Resolver rotating{{.pinned = &pins}};
  rotating.write(capture::Session{});
  for (int build = 0; build < 1000; ++build) {
    const std::string path = formatted("/builds/{}", build);
    rotating.write(capture::Mapping{.pid = 7, .start = 0x1000, .length = 0x1000, .path = path});
  }
  rotating.take_profile();
  EXPECT_EQ(pins.held.use_count(), 2);
}

TEST_F(ResolverTest, TrustsNoPerfMapThatIsStaleOrALinkOrAnotherUsers) {
  SKIP_UNLESS_ROOT();
  const test::Sandbox box;
  box.write("real", "1000 100 planted\n");
  int32_t pid = (1 << 23) + ::getpid() * 8;  // above any real one
  const auto name_after = [&](const char* script) {
    const std::string path = formatted("/tmp/perf-{}.map", ++pid);
    EXPECT_EQ(box.run(formatted("map={}; {}", path, script)).status, 0);
    resolver.write(capture::Comm{1, {pid, pid}, "vm", true});
    resolver.write(capture::Mapping{.pid = pid, .start = 0x1000, .length = 0x1000, .path = "//anon"});
    sample({pid, pid}, {0x1010});
    std::string text = take().at(0);
    ::unlink(path.c_str());
    return text;
  };
  EXPECT_THAT(name_after("cp real $map"), HasSubstr("planted"));
  for (const char* script : {"ln -s $PWD/real $map", "cp real $map; chown 65534 $map",
                             "cp real $map; touch -d yesterday $map", "mkfifo $map"}) {
    EXPECT_THAT(name_after(script), HasSubstr("[jit]")) << script;
  }
}

TEST_F(ResolverTest, AScriptFunctionsIdMeansWhatItDidAtTheSample) {
  using capture::ChainWord;
  const uint64_t chain[] = {ChainWord::script(1, 20, true).bits(), ChainWord::script(0, 7, false).bits()};
  const auto walked = [&](StackEnd end) {
    resolver.write(capture::Sample{.time_ns = ++time,
                                   .task = {5, 5},
                                   .period = 1,
                                   .user_chain = chain,
                                   .chain_end = end,
                                   .walked = true});
  };
  resolver.write(capture::Comm{1, {5, 5}, "app"});
  resolver.write(capture::ScriptFunction{0, capture::Language::Java, "Shop.main", "Shop.java"});
  resolver.write(capture::ScriptFunction{1, capture::Language::Java, "Shop.total", "Shop.java"});
  walked(StackEnd::Root);
  walked(StackEnd::SnapshotExhausted);
  walked(StackEnd::Root);
  resolver.write(capture::ScriptFunction{1, capture::Language::Python, "tax (shop.py)", "shop.py"});
  walked(StackEnd::Root);
  EXPECT_THAT(take(), ElementsAre("app: Shop.total ([java]) Shop.main ([java])",
                                  "app: Shop.total ([java]) Shop.main ([java]) [cut] ()",
                                  "app: Shop.total ([java]) Shop.main ([java])",
                                  "app: tax (shop.py) ([python]) Shop.main ([java])"));
  const Frame& leaf = profile.frames[profile.stacks[profile.samples[0].stack].frame];
  EXPECT_EQ(leaf.line, 20);
  EXPECT_TRUE(leaf.inlined);
}

}  // namespace
}  // namespace scorch
