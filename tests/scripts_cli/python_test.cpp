#include <set>
#include "scorch/base/format.h"
#include "scorch/base/text.h"
#include "script_stacks.h"
#include "support/pythons.h"

namespace scorch::test {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;

std::string at(const std::string& function, const std::string& mark) {
  return marked(function, "job.py", mark);
}
const std::string& spinning() {
  static const std::string frame = at("spin", "spin");
  return frame;
}
std::string plain_stack() {
  return at("plain", "plain") + at("Ledger.__init__", "init") + at("Ledger.total", "total") + spinning();
}

class Python : public EachPython {
 protected:
  Python() { box.copy_in(source_path("tests/scripts_cli/fixtures/job.py")); }

  ScriptStacks record_job(const Way& way, const std::string& arguments, const std::string& options = "") {
    return record(box, formatted("scorch record {} {} -- {} {}", way.options, options, python, arguments),
                  way.user);
  }
  bool is_at_least(int minor) {
    return box.run(formatted("{} -c 'import sys; exit(sys.version_info[1] < {})'", python, minor)).status ==
           0;
  }
};

TEST_P(Python, FramesAreInTheirPlacesAmongNativeOnes) {
  for (const Way& way : ways_to_record()) {
    SCOPED_TRACE(way.name);
    const ScriptStacks stacks =
        record_job(way, "job.py 120 plain callback generator coroutine threads deep forked", "-F 1999");
    const std::string main = "Py_RunMain;..." + at("<module>", "main");
    EXPECT_MOSTLY(stacks, "<module> (job.py)...;plain (", main + plain_stack());
    EXPECT_MOSTLY(
        stacks, ";callback (job.py)...spin (",
        main + "callback (...ffi_call...qsort...;callback.<locals>.compare (job.py)..." + spinning());
    EXPECT_MOSTLY(
        stacks, ";generator (",
        main + "generator (...generator.<locals>.outer (...generator.<locals>.inner (..." + spinning());
    EXPECT_MOSTLY(
        stacks, ";coroutine (",
        main + "coroutine (...coroutine.<locals>.outer (...coroutine.<locals>.inner (..." + spinning());
    EXPECT_MOSTLY(stacks, ";forked (job.py)...spin (", main + "forked (..." + spinning());
    EXPECT_MOSTLY(stacks, "Thread.run (...;plain (",
                  "the ledger's keeper;...Thread._bootstrap (threading.py)..." + plain_stack());
    EXPECT_MOSTLY(stacks, ";without_gil (job.py)...ffi_call",
                  "Sucher-ü;..." + at("without_gil", "memchr") + "...ffi_call");

    std::string thousand;
    for (int i = 0; i < 1000; ++i) thousand += "descend;";
    EXPECT_GT(stacks.chains_below("deep")[thousand + "spin;"], 0.95 * stacks.samples(";deep (...spin ("));
    EXPECT_GT(stacks.samples(";deep (...spin ("), 20);
    // Samples that got no Python frames would escape the checks above.
    EXPECT_GT(stacks.share(" (job.py)", "Py_RunMain"), way.least_read) << stacks.heaviest("");
    EXPECT_GT(stacks.share(" (threading.py)", "clone"), way.least_read) << stacks.heaviest("clone");
  }
}

TEST_P(Python, NearlyAllTheWeightIsOnTheRightLine) {
  for (const Way& way : ways_to_record()) {
    SCOPED_TRACE(way.name);
    const ScriptStacks stacks = record_job(way, "job.py 2500 plain");
    EXPECT_MOSTLY(stacks, "", at("<module>", "main") + plain_stack());
  }
}

TEST_P(Python, NoStackIsImpossible) {
  const std::set<std::string> possible = [] {
    std::set<std::string> chains{""};
    for (const std::string side : {"left", "right"}) {
      std::string chain;
      for (const std::string step : {"1;", "2;", "3;", "3.<locals>.<genexpr>;"})
        chains.insert(chain += side + step);
    }
    return chains;
  }();
  for (const Way& way : ways_to_record()) {
    SCOPED_TRACE(way.name);
    const ScriptStacks stacks = record_job(way, "job.py 300 turns reused", "-F 4999");
    EXPECT_GT(stacks.samples("left3"), 20);
    for (const auto& [chain, count] : stacks.chains_below("turns"))
      EXPECT_TRUE(possible.contains(chain)) << chain;
    EXPECT_GT(stacks.samples("odd_turn...made_1 (made.py):2"), 20);
    EXPECT_EQ(stacks.samples("odd_turn...made_2") + stacks.samples("even_turn...made_1"), 0);
  }
}

TEST_P(Python, IsReadOnAttaching) {
  for (const Way& way : ways_to_record()) {
    if (way.name == "ptrace") continue;  // it cannot attach
    SCOPED_TRACE(way.name);
    const ScriptStacks stacks = record(
        box,
        formatted("{} job.py 60000 announce plain & await started\nscorch record {} -p $! --duration 0.3",
                  python, way.options),
        way.user);
    EXPECT_MOSTLY(stacks, ";plain (", plain_stack());
    EXPECT_GT(stacks.share(";plain (", "Py_RunMain"), 0.4);
  }
}

TEST_P(Python, PerfTrampolinesShowEachFunctionOnce) {
  if (!is_at_least(12)) GTEST_SKIP() << "-X perf needs Python 3.12";
  const ScriptStacks stacks = record(box, formatted("scorch record -- sh -c 'echo $$ >pid; exec {} -X perf "
                                                    "job.py 200 plain'; rm -f /tmp/perf-$(<pid).map",
                                                    python));
  EXPECT_MOSTLY(stacks, ";plain (", "Py_RunMain;..." + at("<module>", "main") + plain_stack());
  EXPECT_EQ(stacks.samples("py::...plain ("), 0) << stacks.heaviest("py::");
}

TEST_P(Python, PerfsOwnRecordingUnwindsThroughTrampolines) {
  SKIP_WITHOUT_PERF();
  SKIP_WITHOUT_PROGRAM("perf");
  if (!is_at_least(12)) GTEST_SKIP() << "-X perf needs Python 3.12";
  const Result result = box.run(formatted(
      "perf record -q --no-bpf-event --no-buildid-cache -F 499 --call-graph dwarf,32768 -- sh -c 'echo $$ "
      ">pid; exec {} -X perf job.py 200 plain'\n"
      "scorch export -i perf.data --format folded | grep ';spin (job.py)'; rm -f /tmp/perf-$(<pid).map",
      python));
  ASSERT_NE(result.out, "") << result.err;
  // Some releases of 3.13 call a warm constructor without its trampoline.
  const char* constructors = is_at_least(13) && !is_at_least(14) ? "?" : "";
  for (const std::string_view line : split(trim(result.out), '\n'))
    EXPECT_THAT(
        std::string{line},
        ContainsRegex(formatted("Py_RunMain;[^(]*<module> .job.py.;[^(]*plain .job.py.;([^(]*Ledger.__init__ "
                                ".job.py.;){}[^(]*Ledger.total .job.py.;[^(]*spin",
                                constructors)));
}

FOR_EACH_PYTHON(Python);

// What does not depend on the version.
class AnyPython : public ::testing::Test {
 protected:
  void SetUp() override {
    if (::access("/usr/bin/python3", X_OK) != 0) GTEST_SKIP() << "/usr/bin/python3 is not installed";
    box.copy_in(source_path("tests/scripts_cli/fixtures/job.py"));
  }
  Sandbox box;
};

TEST_F(AnyPython, IsFollowedThroughAShellAndIntoSpawnedWorkers) {
  for (const Way& way : ways_to_record()) {
    SCOPED_TRACE(way.name);
    const ScriptStacks stacks = record(
        box,
        formatted("scorch record {} -- sh -c 'true; /usr/bin/python3 job.py 200 spawned; true'", way.options),
        way.user);
    EXPECT_MOSTLY(stacks, ";generator (",
                  "spawn_main (spawn.py)...generator.<locals>.inner (..." + spinning());
  }
}

TEST_F(AnyPython, IsReadInAContainer) {
  if (box.run("unshare --pid --fork --mount-proc true").status != 0) GTEST_SKIP() << "cannot make namespaces";
  for (const std::string sampler : {"", "--sampler perf", "--sampler ptrace"}) {
    SCOPED_TRACE(sampler);
    const ScriptStacks stacks = record(
        box,
        formatted("scorch record {} -- unshare --pid --fork --mount-proc /usr/bin/python3 job.py 200 threads",
                  sampler));
    EXPECT_MOSTLY(stacks, ";plain (", "the ledger's keeper;..." + plain_stack());
  }
}

TEST_F(AnyPython, IsReadWhereItIsEmbedded) {
  box.copy_in(source_path("tests/scripts_cli/fixtures/host.c"));
  const std::string flags = "$(/usr/bin/python3-config --includes --ldflags --embed)";
  if (box.run("cc -O1 -g host.c -o shared " + flags).status != 0)
    GTEST_SKIP() << "python3-dev is not installed";
  const Result linked = box.run(
      "cc -O1 -g -no-pie host.c -o whole $(/usr/bin/python3-config --configdir)/libpython3.*[0-9].a "
      "-Wl,--as-needed " +
      flags + " -lz -lexpat");
  const ScriptStacks shared = record(box, "scorch record -- ./shared");
  EXPECT_MOSTLY(shared, ";plain (", ";main;...<module> (<string>):1;" + plain_stack());
  EXPECT_MOSTLY(shared, "hosts_work", "<module> (<string>):1;call_host;hosts_work;");
  if (linked.err.find("undefined reference to `python_hashlib") != std::string::npos)
    GTEST_SKIP() << "this system's static libpython lacks some of its own code";
  ASSERT_EQ(linked.status, 0) << linked.err;
  const ScriptStacks whole = record(box, "scorch record -- ./whole");
  EXPECT_MOSTLY(whole, ";plain (",
                ";main;...<module> (<string>):1;..." + at("Ledger.total", "total") + spinning());
  EXPECT_MOSTLY(whole, "hosts_work", "<module> (<string>):1;...call_host;hosts_work;");
}

TEST_F(AnyPython, IsWatchedByTop) {
  SKIP_WITHOUT_PERF();
  EXPECT_THAT(
      box.run("/usr/bin/python3 job.py 5000 plain & scorch top -p $! -d 0.3 --duration 0.7 -n 1; kill $!")
          .out,
      HasSubstr("spin (job.py)"));
}

TEST_F(AnyPython, ShowsTheLineThatBlocked) {
  for (const Way& way : ways_to_record()) {
    if (way.name == "ptrace") continue;
    SCOPED_TRACE(way.name);
    const ScriptStacks stacks = record(
        box, formatted("scorch record --off-cpu {} -- /usr/bin/python3 job.py 300 plain asleep", way.options),
        way.user);
    EXPECT_MOSTLY(stacks, "clock_nanosleep", at("asleep", "sleep") + "...clock_nanosleep");
  }
}

TEST_F(AnyPython, ReadersShowItsFunctionsAndSource) {
  record(box, "scorch record -- /usr/bin/python3 job.py 300 plain");
  EXPECT_THAT(box.run("scorch report | grep -m 1 '%.*%.* s \\|%.*%.* ms '").out, HasSubstr("spin (job.py)"));
  EXPECT_THAT(box.run("scorch report --callers total").out,
              ContainsRegex("Ledger.total .job.py.+Ledger.__init__"));
  EXPECT_THAT(box.run("scorch annotate spin").out, ContainsRegex("%[^\n]*# line: spin"));
  EXPECT_THAT(box.run("scorch export --format folded").out,
              HasSubstr("Ledger.total (job.py);spin (job.py) "));
  EXPECT_THAT(box.run("scorch export --format folded --runtime-frames").out,
              ContainsRegex("plain .job.py.;.*_PyEval_EvalFrameDefault;Ledger"));
}

// musl registers no robust list, by which the thread's state is otherwise found.
TEST_F(AnyPython, IsReadWithoutARobustList) {
  const std::string call = kHostArch == Arch::X86_64 ? "273" : "99";
  const ScriptStacks stacks =
      record(box,
             "scorch record --sampler ptrace -- /usr/bin/python3 -c 'import ctypes, job\n"
             "assert ctypes.CDLL(None).syscall(" +
                 call + ", None, 24) == 0; job.plain(200)'");
  EXPECT_MOSTLY(stacks, ";plain (", plain_stack());
}

TEST_F(AnyPython, AnUnknownVersionHasNativeFramesAndSaysSo) {
  box.write("age.py", R"(
import sys
image = open(sys.executable, "rb").read()
version = sys.hexversion.to_bytes(8, "little")
open("python", "wb").write(image.replace(version, (0x030700f0).to_bytes(8, "little")))
)");
  const Result result =
      box.run("/usr/bin/python3 age.py && chmod +x python && scorch record -- ./python job.py 100 plain");
  ASSERT_EQ(result.status, 0) << result.err;
  EXPECT_THAT(result.err, HasSubstr("is Python 3.7 whose layout scorch does not know"));
  const ScriptStacks stacks{box.path("scorch.data")};
  EXPECT_EQ(stacks.samples("job.py"), 0);
  EXPECT_GT(stacks.samples("_PyEval_EvalFrameDefault"), 20);
}

}  // namespace
}  // namespace scorch::test
