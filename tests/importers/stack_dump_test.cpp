#include "imported.h"
#include "support/error_of.h"

namespace scorch::importers {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const std::string kBpftrace =
    "Attaching 1 probe...\n^C\n\n"
    "@[\n    vfs_read+12\n    entry_SYSCALL_64+9\n, \n    read+3\n    parse(char const*)+40\n    "
    "0x7f6d1803324a\n, app]: 70\n"
    "@[, \n    idle+3\n    main+20\n, my app]: 30\n";
const std::string kBcc =
    "Sampling at 49 Hertz of all threads by user + kernel stack... Hit Ctrl-C to end.\n^C\n"
    "    vfs_read\n    entry_SYSCALL_64\n    read\n    main\n    -                app (12)\n        70\n\n"
    "    b'idle'\n    [unknown]\n    -                app (12)\n        30\n\n";
const std::string kDtrace =
    "dtrace: description 'profile-97 ' matched 2 probes\nCPU     ID                    FUNCTION:NAME\n"
    "  0  71033                        :tick-10s \n\n\n"
    "  app\n              genunix`read+0x2a\n\n              app`parse+0x12\n              app`0x4011\n      "
    "         70\n\n"
    "  app\n              app`_Z4idlev+0x3\n               30\n";

TEST(StackDump, ReadsBpftrace) {
  const Imported dump(kBpftrace);
  EXPECT_THAT(dump.stacks(), ElementsAre("[unknown];parse(char const*);read;entry_SYSCALL_64/k;vfs_read/k 70",
                                         "main;idle 30"));
  EXPECT_EQ(dump.header(), "app|-1/-1|-1|samples|70");
  EXPECT_THAT(dump.warnings, ElementsAre());
}

TEST(StackDump, PutsTheKernelInsideWhicheverKeyCameFirst) {
  EXPECT_THAT(Imported("@[app, \n\t40112a main+1 (/m)\n, \n\tffffffff81000010 schedule+2\n]: 5\n").stacks(),
              ElementsAre("main@/m;schedule/k 5"));
}

TEST(StackDump, EachMapOfStacksIsAnEvent) {
  const Imported dump(
      "@a[\n    f+1\n]: 1\n@b[\n    g+1\n    h+1\n]: 2\n@b[]: 4\n@names[app]: 9\n@total: 3\n");
  EXPECT_THAT(dump.stacks(), ElementsAre("f 1", "h;g 2", " 4"));
  EXPECT_EQ(dump.profile.events[dump.profile.samples[1].event].name, "@b");
  EXPECT_THAT(dump.warnings, ElementsAre(HasSubstr("@total: 3")));
  EXPECT_THAT(test::error_of([] { Imported{"@[bash]: 9\n@[sshd]: 12\n"}; }), HasSubstr("no stacks"));
}

TEST(StackDump, ReadsBcc) {
  const Imported dump(kBcc);
  EXPECT_THAT(dump.stacks(), ElementsAre("main;read;entry_SYSCALL_64/k;vfs_read/k 70", "[unknown];idle 30"));
  EXPECT_EQ(dump.header(), "app|12/-1|-1|samples|70");
  EXPECT_THAT(dump.warnings, ElementsAre());
  EXPECT_EQ(Imported("  submit_bio\n  sync\n    tar [15]\n    3\n").header(), "tar|15/-1|-1|samples|3");
  EXPECT_EQ(
      Imported(
          "Tracing off-CPU time (us) of all threads\n    schedule\n    -                a (1)\n        7\n")
          .header(),
      "a|1/-1|-1|offcpu-time|7000");
}

TEST(StackDump, ReadsDtrace) {
  const Imported dump(kDtrace);
  EXPECT_THAT(dump.stacks(), ElementsAre("[app]@app;parse@app;read@genunix/k 70", "idle()@app 30"));
  EXPECT_EQ(dump.header(), "app|-1/-1|-1|samples|70");
  EXPECT_THAT(dump.warnings, ElementsAre());
}

TEST(StackDump, ReadsTheSameHoweverItWasSaved) {
  for (const std::string& text : {kBpftrace, kBcc, kDtrace}) expect_same_however_saved(text);
}

TEST(StackDump, AStackWithoutItsCountIsSkipped) {
  const Imported dump(kBpftrace + "@[\n    half+1\n");
  EXPECT_EQ(dump.stacks().size(), 2);
  EXPECT_THAT(dump.warnings, ElementsAre(HasSubstr("half+1")));
}

TEST(StackDump, FoldedNamesDoNotPassForOne) {
  for (const char* folded : {"app`main;app`f 3\n", "List`1.Add 3\n", "@a[0];f 3\n", "- x (1) 3\n"})
    EXPECT_EQ(text_kind(folded), TextKind::Folded) << folded;
}

}  // namespace
}  // namespace scorch::importers
