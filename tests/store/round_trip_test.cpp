// What is pushed comes back the same, and queries choose the right part of it.

#include <netinet/in.h>
#include <sys/socket.h>

#include <random>

#include "scorch/base/clock.h"
#include "scorch/base/files.h"
#include "scorch/profile/builder.h"
#include "server.h"
#include "slice_rows.h"

namespace scorch::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using namespace std::string_literals;

const std::string kAwkward[] = {"it's",         "say \"x\"",  "back\\slash\\", "'); DROP TABLE x; --",
                                "\xff\xfe\xc3", "nul\0byte"s, "tab\tline\n",   "`{a}%41?&",
                                "plain"};

Profile varied_profile(unsigned seed, uint64_t age_s = 0) {
  std::mt19937 random(seed);
  ProfileBuilder builder;
  const auto text = [&] { return builder.intern(kAwkward[random() % std::size(kAwkward)]); };
  Profile& profile = builder.profile();
  profile.info = {.command = "app --private-argument",
                  .host = "h" + std::to_string(seed),
                  .start_unix_ns = now_ns(CLOCK_REALTIME) - age_s * kNsPerSecond,
                  .duration_ns = kNsPerSecond};
  profile.events = {{.name = "cpu-clock", .unit = Unit::Nanoseconds, .kind = EventKind::WallTime},
                    {.name = "alloc-bytes", .unit = Unit::Bytes, .kind = EventKind::AllocatedBytes},
                    {.name = kAwkward[3], .unit = Unit::Samples, .decimals = 2}};
  for (int row = 0; row < 500; ++row) {
    StackId stack = StackId::Empty;
    for (auto depth = random() % 5; depth > 0; --depth) {
      stack = builder.intern(
          stack, builder.intern(Frame{.address = random(),
                                      .function = text(),
                                      .module = builder.intern(Module{text(), builder.intern("ab12")}),
                                      .file = text(),
                                      .line = static_cast<uint32_t>(random() % 2),
                                      .kind = random() % 2 != 0 ? FrameKind::User : FrameKind::Python,
                                      .inlined = random() % 2 != 0,
                                      .defined_in = text(),
                                      .runtime = random() % 2 != 0}));
    }
    const bool waits = row % 9 == 0;
    if (waits)
      stack = builder.intern(stack, builder.intern(Frame{.function = builder.intern(kWaitingName),
                                                         .kind = FrameKind::Waiting,
                                                         .wait = WaitKind::Lock}));
    const ThreadId thread = builder.intern(Thread{.pid = row % 3,
                                                  .tid = row % 7,
                                                  .name = text(),
                                                  .process_name = text(),
                                                  .command = builder.intern("app --private-argument")});
    profile.samples.push_back({.weight = uint64_t{random()} << 8,
                               .thread = thread,
                               .stack = stack,
                               .count = waits ? 0U : 1U,
                               .event = static_cast<EventId>(row % 3),
                               .end = static_cast<StackEnd>(row % 4)});
  }
  return std::move(builder).finish();
}

class RoundTrip : public StoreTest {
 protected:
  void push(const Profile& profile, const std::string& options = "") {
    save("in.data", profile);
    const Result result = run("scorch push -i in.data --to $URL " + options);
    ASSERT_EQ(result.status, 0) << result.err;
  }
};

TEST_F(RoundTrip, EveryStackKeepsItsWeightHoweverOftenItIsSent) {
  server_.start();
  const Profile profile = varied_profile(1);
  push(profile);
  server_.sql("SYSTEM STOP MERGES");
  push(profile);
  const Profile back = read();
  EXPECT_EQ(weights_of(back), weights_of(profile));
  EXPECT_EQ(back.events, profile.events);
  for (const std::string table : {"samples", "stacks", "frames"})
    EXPECT_THAT(server_.sql("SELECT * FROM profiles.scorch_" + table), Not(HasSubstr("private-argument")));
}

TEST_F(RoundTrip, ARecordingReadsTheSameWithEveryReader) {
  SKIP_WITHOUT_PERF();
  server_.start();
  ASSERT_EQ(run("scorch record --off-cpu --push $URL --label service=web ./subject heavy 60 nap 30").status,
            0);
  const std::string local = run("scorch export --format folded | sort").out;
  EXPECT_THAT(local, AllOf(HasSubstr("heavy"), HasSubstr("[waiting]")));
  EXPECT_EQ(run("scorch export --format folded -i $URL --where service=web --where process=subject --where "
                "host=$(uname -n) --since 1h | sort")
                .out,
            local);
  for (const std::string reader :
       {"report -i $URL", "report --json -i $URL", "flame -o - -i $URL", "script -i $URL",
        "export --format speedscope -o - -i $URL", "diff scorch.data $URL --min-percent 0",
        "merge $URL -o - | scorch report -i -", "resolve -i $URL -o - | scorch report -i -"}) {
    const Result result = run("scorch " + reader);
    EXPECT_THAT(result.out, HasSubstr("heavy")) << reader << result.err;
  }
}

TEST_F(RoundTrip, LabelsAndTimesChooseSlicesAndStayData) {
  server_.start();
  const Profile old = varied_profile(1, 3 * 3600), fresh = varied_profile(2), other = varied_profile(3);
  push(old, "--label release=a --label service=web");
  push(fresh, "--label release=b --label service=web");
  push(other, "--label " + shell_quoted("k'\\=') OR 1 OR has(labels, '\xff"));
  EXPECT_EQ(weights_of(read("?release=a")), weights_of(old));
  EXPECT_EQ(weights_of(read("?until=1h")), weights_of(old));
  EXPECT_EQ(weights_of(read("?service=web&since=1h")), weights_of(fresh));
  EXPECT_EQ(weights_of(read("?k'\\=') OR 1 OR has(labels, '%ff")), weights_of(other));
  EXPECT_EQ(total_of(read("?host=h1&host=h3")), total_of(old) + total_of(other));

  save("a", old);
  save("b", fresh);
  const auto rows_of_diff = [&](const std::string& sides) {
    return run("scorch diff " + sides + " | sed '1,/^$/d' | grep -o '[-+][0-9.]* [a-z]*s' | sort").out;
  };
  ASSERT_NE(rows_of_diff("a b"), "");
  EXPECT_EQ(rows_of_diff("$URL?release=a $URL?release=b"), rows_of_diff("a b"));
  EXPECT_EQ(rows_of_diff("$URL?until=1h $URL?since=1h --where service=web"), rows_of_diff("a b"));
  EXPECT_THAT(run("scorch diff $URL $URL").err, HasSubstr("?KEY=VALUE"));
  EXPECT_THAT(run("scorch report -i a --since 1h").err, HasSubstr("is a file"));

  const Result none = run("scorch report -i $URL --where release=c");
  EXPECT_EQ(none.status, 1);
  EXPECT_THAT(none.err, AllOf(HasSubstr("nothing matches release=c"), HasSubstr("release=b, release=a"),
                              HasSubstr(store::time_text(old.info.start_unix_ns / kNsPerSecond))));
  EXPECT_THAT(run("scorch report -i ${URL}2").err, HasSubstr("nothing has been pushed"));
}

TEST_F(RoundTrip, WorksThroughDistributedTablesOverTwoServers) {
  Server second;
  std::string shards;
  for (const int port : {server_.tcp_port, second.tcp_port})
    shards += formatted("<shard><replica><host>127.0.0.1</host><port>{}</port></replica></shard>", port);
  for (Server* server : {&server_, &second}) {
    server->start("<remote_servers><fleet>" + shards + "</fleet></remote_servers>");
    ASSERT_EQ(run("scorch record -q --push " + server->url("profiles_local") + " --label service=setup true")
                  .status,
              0);
  }
  server_.sql("CREATE DATABASE profiles");
  for (const auto& [table, key] : {std::pair("samples", "slice"), {"stacks", "hash"}, {"frames", "hash"}}) {
    server_.sql(
        formatted("CREATE TABLE profiles.scorch_{0} AS profiles_local.scorch_{0} "
                  "ENGINE = Distributed(fleet, profiles_local, scorch_{0}, {1})",
                  table, key));
  }
  Weights expected;
  // Each slice picks its shard at random, so this many are all on one once in 500,000 runs.
  for (unsigned seed = 0; seed < 20; ++seed) {
    Profile profile = varied_profile(seed);
    profile.samples.resize(50);
    profile.info.labels = {{"service", "web"}};
    store::Writer writer(store::parse_url(server_.url()));
    writer.push(profile);
    writer.push(profile);
    for (const auto& [stack, sums] : weights_of(profile))
      expected[stack] = {expected[stack].first + sums.first, expected[stack].second + sums.second};
  }
  EXPECT_EQ(weights_of(read("?service=web")), expected);
  for (const Server* server : {&server_, &second})
    EXPECT_NE(
        server->sql("SELECT count() FROM profiles_local.scorch_samples WHERE has(labels, 'service=web')"),
        "0\n");
  EXPECT_THAT(run("scorch report -i $URL --where service=db").err, HasSubstr("service=web"));
}

TEST_F(RoundTrip, ASliceThatIsCutOffCountsNotAtAll) {
  server_.start();
  const Profile whole = varied_profile(1);
  push(whole);
  absl::flat_hash_set<uint64_t> stored;
  const std::string block = store::rows_of(varied_profile(2), stored).samples.bytes();
  for (const size_t sent : {size_t{1}, block.size() / 2, block.size() - 8, block.size() - 1, block.size()}) {
    EXPECT_EQ(total_of(read()), total_of(whole)) << sent;
    const UniqueFd link{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
    const sockaddr_in address{
        AF_INET, htons(static_cast<uint16_t>(server_.http_port)), {htonl(INADDR_LOOPBACK)}};
    ASSERT_EQ(::connect(link.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
    write_all(link.get(),
              formatted("POST /?query=INSERT+INTO+profiles.scorch_samples+FORMAT+Native HTTP/1.0\r\n"
                        "Content-Length: {}\r\n\r\n{}",
                        block.size(), block.substr(0, sent)));
    ::shutdown(link.get(), SHUT_WR);
    read_all(link.get());
  }
  // Its stacks were never sent, which loses their names and none of their weight.
  std::vector<std::string> warnings;
  EXPECT_EQ(total_of(store::read(store::parse_url(server_.url()), warnings)),
            total_of(whole) + total_of(varied_profile(2)));
  EXPECT_THAT(warnings, testing::ElementsAre(HasSubstr("[missing]")));
}

TEST_F(RoundTrip, OldDaysGoAndANewerSchemaIsLeftAlone) {
  server_.start();
  const auto set_schema = [&](int version, int days) {
    server_.sql("DROP TABLE profiles.scorch_schema");
    server_.sql(formatted("CREATE VIEW profiles.scorch_schema AS SELECT {} AS version, {} AS days_to_live",
                          version, days));
  };
  const Profile old = varied_profile(1, 20 * 86'400), fresh = varied_profile(2);
  push(old);
  EXPECT_EQ(weights_of(read()), weights_of(old));
  set_schema(1, 5);
  EXPECT_THAT(run("scorch push -i in.data --to $URL").err, HasSubstr("keeps only 5 days"));
  push(fresh);
  EXPECT_EQ(weights_of(read()), weights_of(fresh));
  EXPECT_EQ(server_.sql("SELECT uniq(day) FROM profiles.scorch_stacks"), "1\n");
  set_schema(2, 5);
  for (const char* command : {"scorch push -i in.data --to $URL", "scorch report -i $URL"})
    EXPECT_THAT(run(command).err, HasSubstr("schema version 2"));
}

TEST_F(RoundTrip, CredentialsAreNeverShownAndTlsIsVerified) {
  SKIP_WITHOUT_PROGRAM("openssl");
  ASSERT_EQ(
      run("openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1 "
          "-keyout key -out cert")
          .status,
      0);
  const int port = SilentPort().number;
  server_.start(formatted(
      "<https_port>{}</https_port><openSSL><server><certificateFile>{}</certificateFile>"
      "<privateKeyFile>{}</privateKeyFile><verificationMode>none</verificationMode></server></openSSL>",
      port, box_.path("cert"), box_.path("key")));
  save("scorch.data", varied_profile(1));
  box_.write("password", Server::kPassword + "\r\n"s);
  const std::string push =
      formatted("CLICKHOUSE_USER=ann scorch push --to clickhouses://127.0.0.1:{}/profiles", port);
  EXPECT_THAT(run("CLICKHOUSE_PASSWORD_FILE=password " + push).err, HasSubstr("SSL_CERT_FILE"));
  EXPECT_THAT(run("SSL_CERT_FILE=cert CLICKHOUSE_PASSWORD=hunter3 " + push).err,
              AllOf(HasSubstr("refused the login"), Not(HasSubstr("hunter"))));
  EXPECT_EQ(server_.sql("SELECT count() FROM system.databases WHERE name = 'profiles'"), "0\n");
  const Result result = run("SSL_CERT_FILE=cert CLICKHOUSE_PASSWORD_FILE=password " + push);
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_EQ(total_of(read()), total_of(varied_profile(1)));
}

}  // namespace
}  // namespace scorch::test
