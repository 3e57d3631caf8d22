#include <gmock/gmock.h>
#include <poll.h>
#include <pty.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "scorch/base/clock.h"
#include "scorch/base/error.h"
#include "scorch/base/files.h"
#include "scorch/base/unique_fd.h"
#include "support/run.h"

namespace scorch::test {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr const char* kEnterScreen = "\x1b[?1049h";
constexpr const char* kLeaveScreen = "\x1b[?25h\x1b[?1049l";

// A shell script with a pseudo-terminal of 80 by 24 as its own. What it leaves running is killed.
class TerminalRun {
 public:
  explicit TerminalRun(const std::string& script) {
    const std::string full =
        formatted("unset NO_COLOR; export TERM=xterm PATH={}:{}:$PATH; ulimit -c 0; {}",
                  shell_quoted(build_path("")), shell_quoted(build_path("tests/views_cli")), script);
    winsize size{.ws_row = 24, .ws_col = 80};
    int master = -1;
    pid_ = forkpty(&master, nullptr, nullptr, &size);
    if (pid_ < 0) fail_errno("cannot make a pseudo-terminal");
    if (pid_ == 0) {
      for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGTSTP}) signal(number, SIG_DFL);
      execl("/bin/bash", "bash", "-c", full.c_str(), nullptr);
      _exit(127);
    }
    master_ = UniqueFd{master};
  }
  ~TerminalRun() {
    kill(-pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }

  // Reads until the text comes, and forgets what was before it.
  testing::AssertionResult shows(const std::string& wanted) {
    for (const uint64_t deadline = now_ns() + 30 * kNsPerSecond; text.find(wanted) == std::string::npos;) {
      if (now_ns() > deadline || !read_some())
        return testing::AssertionFailure() << "no " << wanted << " in " << text;
    }
    text.erase(0, text.find(wanted) + wanted.size());
    return testing::AssertionSuccess();
  }

  // Its status as a shell would give it. The process stays a zombie, so that its id is still ours to kill.
  int finish() {
    siginfo_t end{};
    while (waitid(P_PID, pid_, &end, WEXITED | WNOHANG | WNOWAIT) == 0 && end.si_pid == 0) read_some();
    for (size_t size = SIZE_MAX; size != text.size();) size = text.size(), read_some();
    return end.si_code == CLD_EXITED ? end.si_status : 128 + end.si_status;
  }

  void type(std::string_view keys) { write_all(master_.get(), keys); }
  void send(int signal) { kill(pid_, signal); }
  bool echoes() const {
    termios modes{};
    return tcgetattr(master_.get(), &modes) == 0 && (modes.c_lflag & ECHO) != 0 &&
           (modes.c_lflag & ICANON) != 0;
  }

  std::string text;

 private:
  bool read_some() {
    pollfd ready{master_.get(), POLLIN, 0};
    if (poll(&ready, 1, 50) <= 0) return true;
    char buffer[4096];
    const ssize_t size = read(master_.get(), buffer, sizeof buffer);
    if (size > 0) text.append(buffer, static_cast<size_t>(size));
    return size > 0;
  }

  pid_t pid_;
  UniqueFd master_;
};

std::string top_of_two_loops(const char* arguments) {
  return formatted("two_loops {} & exec scorch top -p $! -d 0.2", arguments);
}

TEST(Terminal, ColourAndShortNamesAreOnlyForIt) {
  const std::string name = "ns::Table<" + std::string(100, 'T') + ">::find(int)";
  const auto shown = [&](const char* before, const char* after) {
    TerminalRun run(formatted("echo 'main;{} 5' | {} scorch report -i - {}", name, before, after));
    EXPECT_EQ(run.finish(), 0);
    return run.text;
  };
  EXPECT_THAT(shown("", ""), testing::AllOf(HasSubstr("\x1b[31m"), HasSubstr("ns::Table<>::find(int)")));
  EXPECT_THAT(shown("NO_COLOR=1", ""),
              testing::AllOf(Not(HasSubstr("\x1b")), HasSubstr("ns::Table<>::find(int)")));
  EXPECT_THAT(shown("", "| cat"), testing::AllOf(Not(HasSubstr("\x1b")), HasSubstr(name)));
  EXPECT_THAT(shown("", "--json"), HasSubstr(name));
}

TEST(Top, FollowsTheProgramAndObeysKeys) {
  SKIP_WITHOUT_PERF();
  TerminalRun run(top_of_two_loops("1500 60000"));
  ASSERT_TRUE(run.shows(kEnterScreen));
  ASSERT_TRUE(run.shows("  steady"));
  EXPECT_FALSE(run.echoes());
  run.type("l");
  ASSERT_TRUE(run.shows("two_loops.c:27"));
  run.type("q");
  EXPECT_EQ(run.finish(), 0);
  EXPECT_TRUE(run.shows(kLeaveScreen));
  EXPECT_TRUE(run.echoes());
}

TEST(Top, RestoresTheTerminalOnEverySignal) {
  SKIP_WITHOUT_PERF();
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGABRT}) {
    TerminalRun run(top_of_two_loops("0 60000"));
    ASSERT_TRUE(run.shows(kEnterScreen));
    run.send(signal);
    EXPECT_EQ(run.finish(), signal == SIGQUIT || signal == SIGABRT ? 128 + signal : 0);
    EXPECT_TRUE(run.shows(kLeaveScreen)) << signal;
    EXPECT_TRUE(run.echoes()) << signal;
  }
}

TEST(Top, GivesTheTerminalBackWhileStopped) {
  SKIP_WITHOUT_PERF();
  TerminalRun run(
      "two_loops 0 60000 & set -m; scorch top -p $! -d 0.2 --duration 20; echo stopped; read; fg");
  ASSERT_TRUE(run.shows(kEnterScreen));
  run.type("\x1a");
  ASSERT_TRUE(run.shows(kLeaveScreen));
  ASSERT_TRUE(run.shows("stopped"));
  run.type("\n");
  ASSERT_TRUE(run.shows(kEnterScreen));
  ASSERT_TRUE(run.shows("  steady"));
  run.type("q");
  EXPECT_TRUE(run.shows(kLeaveScreen));
}

TEST(Top, EndsWithItsTargetAndPrintsPlainTablesIntoAPipe) {
  SKIP_WITHOUT_PERF();
  TerminalRun run(top_of_two_loops("0 1500") + " | cat");
  EXPECT_EQ(run.finish(), 0);
  EXPECT_THAT(run.text, testing::AllOf(HasSubstr("  steady"), Not(HasSubstr("\x1b"))));
}

}  // namespace
}  // namespace scorch::test
