// A remedy is given only where it is new to the user, and following it works.

#include "recording.h"

namespace scorch::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Advice : public RecordTest {
 protected:
  static std::string problems_of(const Recording& recording, std::string_view path_part) {
    const StringTable& strings = recording.profile.strings;
    std::string problems;
    for (const Module& module : recording.profile.modules) {
      if (strings[module.path].find(path_part) != std::string_view::npos) problems += strings[module.problem];
    }
    return problems;
  }
};

TEST_F(Advice, OffCpuIsSuggestedOnlyWhereItCanBeAdded) {
  // No test lasts as long as one period.
  const std::string record_nothing = "scorch record -c 900000000000 ";
  record(record_nothing + "-e cpu-clock ./subject nap 50");
  EXPECT_THAT(messages_, HasSubstr("use --off-cpu"));
  EXPECT_GT(record(record_nothing + "-e cpu-clock --off-cpu ./subject nap 50").ms({"[waiting]"}), 40);
  EXPECT_THAT(messages_, Not(HasSubstr("--off-cpu")));
  record(record_nothing + "-e page-faults ./subject nap 50");
  EXPECT_THAT(messages_, AllOf(HasSubstr("no samples"), Not(HasSubstr("--off-cpu"))));
}

TEST_F(Advice, APauseIsNotTakenForTooLittleWork) {
  record("scorch record -D -1 ./subject heavy 30");
  EXPECT_THAT(messages_, AllOf(HasSubstr("SIGUSR2"), Not(HasSubstr("too little"))));
  record("scorch record -D 60000 ./subject heavy 30");
  EXPECT_THAT(messages_, AllOf(HasSubstr("shorter -D"), Not(HasSubstr("too little"))));
}

TEST_F(Advice, ACommandThatLeavesADaemonIsToldToAttach) {
  const Recording got =
      record(R"(scorch record -F 1 sh -c './subject await go heavy 60000 & echo $! >pid' 2>said
    cat said >&2; touch go; $(grep -o 'scorch record -p .*' said) -q -e cpu-clock --duration 0.5; kill $(cat pid))");
  EXPECT_THAT(messages_, AllOf(HasSubstr("the command ended before"), Not(HasSubstr("too little"))));
  EXPECT_GT(got.ms({"heavy"}), 0);
  record("scorch record sh -c './subject heavy 20 & wait'");
  EXPECT_THAT(messages_, Not(HasSubstr("the command ended before")));
}

TEST_F(Advice, OnlyAStrippedBinaryIsCalledStripped) {
  ASSERT_EQ(run("strip subject -o bare; strip -g -N heavy subject -o partial; mkdir server").status, 0);
  EXPECT_THAT(problems_of(record("scorch record ./partial heavy 50"), "partial"),
              AllOf(HasSubstr("symbol table leaves out"), Not(HasSubstr("stripped"))));
  EXPECT_THAT(problems_of(record("scorch record ./bare heavy 50"), "bare"),
              AllOf(HasSubstr("it is stripped"), HasSubstr("--debuginfod")));
  EXPECT_THAT(problems_of(record("DEBUGINFOD_URLS=file://$PWD/server DEBUGINFOD_CACHE_PATH=$PWD/cache "
                                 "scorch record --debuginfod ./bare heavy 50"),
                          "bare"),
              Not(HasSubstr("--debuginfod")));
}

TEST_F(Advice, AnUnknownRuntimeGetsNoOtherRuntimesFlags) {
  EXPECT_THAT(problems_of(record("scorch record ./subject jit 40"), "/tmp/perf-"),
              AllOf(HasSubstr("perf map"), Not(HasSubstr("node")), Not(HasSubstr("java"))));
}

TEST_F(Advice, ARuntimeThatWroteItsMapIsNotAskedForOne) {
  const Recording got = record(
      "cp subject node; scorch record sh -c './node jit 40 & wait; echo $! >pid; "
      "echo 1 1 elsewhere >/tmp/perf-$!.map' && rm /tmp/perf-$(cat pid).map");
  EXPECT_THAT(problems_of(got, "/tmp/perf-"),
              AllOf(HasSubstr("does not describe all"), Not(HasSubstr("--perf"))));
}

TEST_F(Advice, ErlangGetsItsOwnFlagWhichNamesItsFunctions) {
  SKIP_WITHOUT_PROGRAM("erl");
  const std::string work =
      " -noshell -eval '[lists:sum(lists:seq(1, 1000000)) || _ <- lists:seq(1, 10)], "
      "file:write_file(\"pid\", os:getpid()), halt().'";
  EXPECT_THAT(problems_of(record("scorch record erl" + work), "/tmp/perf-"),
              HasSubstr("run erl with +JPperf true"));
  EXPECT_GT(record("scorch record erl +JPperf true" + work + " && rm /tmp/{perf,jit}-$(cat pid).*")
                .weight({"lists:"}),
            0);
}

}  // namespace
}  // namespace scorch::test
