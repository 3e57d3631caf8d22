// With default settings, nothing of the user's is destroyed, blocked or given away.

#include <netinet/in.h>
#include <sys/socket.h>

#include "recording.h"
#include "scorch/base/unique_fd.h"
#include "scorch/load/load.h"
#include "scorch/profile/profile_file.h"

namespace scorch::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class Keeping : public RecordTest {};

TEST_F(Keeping, NoOutputReplacesSourceCodeOrAProgram) {
  ASSERT_EQ(run("scorch record -e cpu-clock ./subject heavy 20").status, 0);
  box_.write("main.c", "int main() {}\n");
  const std::string before = run("cksum *").out;
  for (const std::string victim : {"main.c", "subject"}) {
    for (const std::string command :
         {"record -o VICTIM ./subject", "record --raw -o VICTIM true", "record --flame VICTIM true",
          "stat -o VICTIM true", "resolve -o VICTIM", "merge scorch.data -o VICTIM", "flame -o VICTIM",
          "export --format folded -o VICTIM", "diff scorch.data scorch.data -o VICTIM"}) {
      const Result result = run("scorch " + std::string(command).replace(command.find("VICTIM"), 6, victim));
      EXPECT_NE(result.status, 0) << command;
      EXPECT_THAT(result.err, HasSubstr("would destroy")) << command;
    }
  }
  EXPECT_EQ(run("cksum *").out, before);
}

TEST_F(Keeping, ARecordingReplacesOnlyARecordingOrAnEmptyFile) {
  box_.write("notes", "mine");
  EXPECT_EQ(run("scorch record -o notes true").status, 125);
  EXPECT_EQ(
      run("touch a; scorch record -o a true && scorch record -o a true && scorch record -o a true").status,
      0);
  EXPECT_EQ(run("cp notes a.old; scorch record -o a true").status, 125);
  EXPECT_NE(run("cp notes scorch.data.old; cp a scorch.data; echo 'f;g 1' | scorch resolve -i -").status, 0);
  EXPECT_EQ(run("cat notes a.old scorch.data.old").out, "mineminemine");
}

TEST_F(Keeping, WhatTheCommandPutsAtTheOutputStays) {
  const Result result =
      run("scorch record -e cpu-clock -o app sh -c './subject await app heavy 30; rm app; echo built >app'");
  EXPECT_THAT(result.err, HasSubstr("wrote app.1"));
  EXPECT_EQ(box_.read("app"), "built\n");
  EXPECT_GT(read("app.1").ms({"heavy"}), 0);
}

TEST_F(Keeping, RotationDeletesOnlyItsOwnSlices) {
  ASSERT_EQ(run("scorch record --rotate 9 -o p true; cp p.000001 p.240115; cp p.000001 p.000002;"
                "scorch record -o p.000003 true; echo mine >p.202401; echo mine >p.000004.raw;"
                "scorch record --rotate 9 -o p true; scorch record --rotate 9 --keep 1 -o p true")
                .status,
            0);
  EXPECT_EQ(run("echo p.*").out, "p.000002 p.000003 p.000004.raw p.000006 p.202401 p.240115\n");
}

TEST_F(Keeping, AFinishedSliceIsAlwaysAProfile) {
  EXPECT_EQ(run("scorch record -e cpu-clock --rotate 1.5 -o p sh -c 'kill=$PPID;"
                "./subject await p.000001 heavy 50 nap 1000; kill -9 $kill'")
                .status,
            137);
  EXPECT_EQ(binary_file_kind(box_.path("p.000001")), InputKind::Profile);
  for (const std::string name : {"p.000002", "p.000003"})
    EXPECT_NE(binary_file_kind(box_.path(name)), InputKind::Capture);
  EXPECT_EQ(run("stat -c %a p.*.raw | sort -u").out, "600\n");
  ASSERT_EQ(run("scorch record --rotate 9 --keep 1 -o p true").status, 0);
  EXPECT_THAT(run("echo p.*").out, testing::MatchesRegex("p\\.[0-9]{6}\n"));
}

TEST_F(Keeping, ASliceWhoseBinaryIsGoneKeepsItsCaptureForTheRemedy) {
  // Writing into the file itself is the one change that holding it does not survive.
  const Result result =
      run("cp subject app; scorch record -e cpu-clock --rotate 9 -o p sh -c "
          "'./app heavy 100; cat /bin/true >app' && mkdir DIR && cp subject DIR/app");
  ASSERT_THAT(result.err, HasSubstr("scorch resolve -i p.000001.raw -o p.000001 --symfs DIR"));
  EXPECT_EQ(read("p.000001").ms({"heavy"}), 0);
  ASSERT_EQ(run("scorch resolve -i p.000001.raw -o p.000001 --symfs DIR").status, 0);
  EXPECT_GT(read("p.000001").ms({"heavy"}), 50);
}

TEST_F(Keeping, TheCommandCanUnmountWhatItRanAProgramFrom) {
  SKIP_UNLESS_ROOT();
  if (run("unshare --mount true").status != 0) GTEST_SKIP() << "cannot make a mount namespace";
  box_.write("job",
             "set -e; mount -t tmpfs none disk; cp subject disk; disk/subject heavy 100; umount disk\n");
  box_.write("jail", R"(set -e; mount -t tmpfs none disk; cp subject disk
    cp --parents $(ldd subject | grep -o '/[^ ]*') disk; chroot disk /subject heavy 100; umount disk)");
  ASSERT_EQ(run("mkdir disk").status, 0);
  for (const char* script : {"unshare --mount scorch record -e cpu-clock sh job",
                             "scorch record -e cpu-clock unshare --mount sh job",
                             "unshare --mount scorch record -e cpu-clock sh jail",
                             "scorch record -e cpu-clock unshare --mount sh jail"})
    EXPECT_GT(record(script).ms({"main;first_caller;heavy"}), 50) << script;
}

TEST_F(Keeping, ABinaryThatManyContainersRunIsCopiedOnce) {
  SKIP_UNLESS_ROOT();
  if (run("unshare --mount true").status != 0) GTEST_SKIP() << "cannot make a mount namespace";
  box_.write("job",
             R"(set -e; mkdir disk; mount -t tmpfs none disk; cp subject disk; truncate -s 10M disk/subject
    for i in 1 2 3 4 5 6; do unshare --mount disk/subject heavy 30; done
    awk '/^wchar/ { print $2 }' /proc/$PPID/io > written)");
  EXPECT_GT(record("unshare --mount scorch record -e cpu-clock sh job").ms({"main;first_caller;heavy"}), 90);
  EXPECT_LT(std::stod(box_.read("written")), 20e6);
}

TEST_F(Keeping, ARewrittenOutputKeepsItsMode) {
  for (const std::string command :
       {"record -e cpu-clock -o out ./subject heavy 20", "resolve -o out", "flame -o out",
        "export --format pprof -o out", "merge scorch.data -o out", "stat -o out true"}) {
    EXPECT_EQ(run("umask 022; [ -e scorch.data ] || scorch record -e cpu-clock ./subject heavy 20; rm -f out;"
                  "write() { scorch " +
                  command + " && stat -c %a out; }; write; chmod 600 out; write; chmod 640 out; write")
                  .out,
              "644\n600\n640\n")
        << command;
  }
}

TEST_F(Keeping, ASecretOnTheCommandLineIsNeverStored) {
  const std::string command = " sh -c './subject heavy 20' sh --password=hunter2 --token hunter2";
  for (const std::string options : {"", "--raw"}) {
    ASSERT_EQ(run("scorch record -e cpu-clock " + options + command).status, 0);
    EXPECT_THAT(read().profile.info.command, HasSubstr("sh --password=REDACTED --token REDACTED"));
  }
  ASSERT_EQ(run("scorch resolve").status, 0);
  EXPECT_THAT(read_profile(as_bytes(box_.read("scorch.data"))).info.command, Not(HasSubstr("hunter2")));
  EXPECT_THAT(run("scorch stat" + command).err, Not(HasSubstr("hunter2")));
}

TEST_F(Keeping, ASecretInAnOlderFileIsNeverShown) {
  Profile profile = record("scorch record -e cpu-clock ./subject heavy 20").profile;
  profile.info.command = "app --password=hunter2";
  Output out;
  write_profile(profile, out);
  box_.write("scorch.data", out.text());
  for (const std::string reader :
       {"report", "report --json", "flame -o -", "export --format speedscope -o -",
        "export --format pprof -o - | zcat", "export --format firefox -o - | zcat -f"}) {
    EXPECT_THAT(run("scorch " + reader).out, testing::AllOf(HasSubstr("REDACTED"), Not(HasSubstr("hunter2"))))
        << reader;
  }
}

TEST_F(Keeping, ASecretInPerfsFileIsNeverShown) {
  SKIP_WITHOUT_PROGRAM("perf");
  ASSERT_EQ(run("perf record -N -e cpu-clock sh -c './subject heavy 20' sh --password 'one hunter2'").status,
            0);
  EXPECT_THAT(run("scorch report --json -i perf.data").out,
              testing::AllOf(HasSubstr("REDACTED"), Not(HasSubstr("hunter2"))));
}

TEST_F(Keeping, ACaptureIsSaidToBeKeptOnlyIfItCanBeRead) {
  const Result result =
      run("ulimit -f 1; scorch record -e cpu-clock -F 9999 -- ./subject heavy 100 2>&1 | cat; scorch report");
  EXPECT_NE(result.status, 0);
  EXPECT_THAT(result.out, testing::AllOf(HasSubstr("no sample could be stored"), Not(HasSubstr("is kept"))));
}

TEST_F(Keeping, ASecondInterruptEndsAStalledFetchAndKeepsTheProfile) {
  if (run("PATH=$PATH:/sbin ldconfig -p | grep -q libdebuginfod.so.1").status != 0)
    GTEST_SKIP() << "libdebuginfod is not installed";
  // A server that takes connections and never answers.
  const UniqueFd server{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  ASSERT_EQ(::bind(server.get(), reinterpret_cast<sockaddr*>(&address), size), 0);
  ASSERT_EQ(::listen(server.get(), 16), 0);
  ::getsockname(server.get(), reinterpret_cast<sockaddr*>(&address), &size);
  const Recording got = record(formatted(
      R"(strip -g subject; export no_proxy=127.0.0.1 DEBUGINFOD_URLS=http://127.0.0.1:{0} DEBUGINFOD_CACHE_PATH=$PWD/cache
      scorch record -e cpu-clock --debuginfod env --default-signal ./subject heavy 50 touch ready nap 60000 &
      await ready; kill -INT $!
      for _ in {{1..3000}}; do grep -q '0100007F:{0:04X} 01' /proc/net/tcp && break; sleep 0.01; done
      kill -INT $!; wait $!; true)",
      ntohs(address.sin_port)));
  EXPECT_GT(got.ms({"heavy"}), 0);
  std::string problems;
  for (const Module& module : got.profile.modules) problems += got.profile.strings[module.problem];
  EXPECT_THAT(problems, testing::AllOf(HasSubstr("interrupted"), Not(HasSubstr("did not answer"))));
}

}  // namespace
}  // namespace scorch::test
