#include "server.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>

#include "client.h"
#include "scorch/profile/profile_file.h"

namespace scorch::test {
namespace {

constexpr const char* kServerProgram = "/usr/sbin/clickhouse-server";

}  // namespace

SilentPort::SilentPort() : socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (::bind(socket.get(), generic, size) != 0 || ::listen(socket.get(), 16) != 0 ||
      ::getsockname(socket.get(), generic, &size) != 0)
    fail_errno("cannot listen");
  number = ntohs(address.sin_port);
}

Server::Server() {
  const SilentPort http, tcp;
  http_port = http.number;
  tcp_port = tcp.number;
}

void Server::start(const std::string& settings) {
  const std::string access =
      "<networks><ip>127.0.0.1</ip></networks><profile>default</profile><quota>default</quota>";
  const std::string config = folder_.write(
      "config.xml",
      formatted(
          "<yandex><logger><level>error</level><console>1</console></logger>"
          "<listen_host>127.0.0.1</listen_host><http_port>{0}</http_port><tcp_port>{1}</tcp_port>"
          "<path>{2}/</path><mark_cache_size>100000000</mark_cache_size><users_config>{3}</users_config>"
          "<profiles><default/></profiles><quotas><default/></quotas><users><default><password/>{4}</default>"
          "<ann><password><![CDATA[{5}]]></password>{4}</ann></users>{6}</yandex>",
          http_port, tcp_port, folder_.path("data"), folder_.path("config.xml"), access, kPassword,
          settings));
  const std::string option = "--config-file=" + config, log = folder_.path("log");
  pid_ = ::fork();
  if (pid_ == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    ::dup2(::open(log.c_str(), O_WRONLY | O_CREAT | O_APPEND, 0600), STDERR_FILENO);
    ::dup2(STDERR_FILENO, STDOUT_FILENO);
    ::execl(kServerProgram, kServerProgram, option.c_str(), nullptr);
    ::_exit(127);
  }
  for (; ::waitpid(pid_, nullptr, WNOHANG) == 0; ::usleep(10'000)) {
    try {
      sql("SELECT 1");
      return;
    } catch (const Error&) {
      // It is still starting.
    }
  }
  pid_ = 0;
  fail("the server did not start: {}", folder_.read("log"));
}

void Server::kill() {
  if (pid_ <= 0) return;
  ::kill(pid_, SIGKILL);
  ::waitpid(std::exchange(pid_, 0), nullptr, 0);
}

std::string Server::url(const std::string& database) const {
  return formatted("clickhouse://127.0.0.1:{}/{}", http_port, database);
}

std::string Server::sql(const std::string& statement) const {
  return store::connect(store::parse_url(url()), 60, nullptr)->query(statement);
}

Weights weights_of(const Profile& profile) {
  const StringTable& strings = profile.strings;
  Weights weights;
  for (const Sample& sample : profile.samples) {
    const Event& event = profile.events[sample.event];
    const Thread& thread = profile.threads[sample.thread];
    std::string key =
        formatted("{} {} {} {}|{}|{}|{}", event.name, index_of(event.kind), index_of(event.unit),
                  event.decimals, strings[thread.process_name], strings[thread.name], describe(sample.end));
    for (StackId stack = sample.stack; stack != StackId::Empty; stack = profile.stacks[stack].caller) {
      const Frame& frame = profile.frames[profile.stacks[stack].frame];
      const Module& module = profile.modules[frame.module];
      key +=
          formatted(";{} {} {} {}:{} {} {} {} {} {} {}", strings[frame.function], strings[module.path],
                    strings[module.build_id], strings[frame.file], frame.line, strings[frame.defined_in],
                    index_of(frame.kind), describe(frame.wait), frame.inlined, frame.unnamed, frame.runtime);
    }
    weights[key].first += sample.weight;
    weights[key].second += sample.count;
  }
  return weights;
}

uint64_t total_of(const Profile& profile) {
  uint64_t total = 0;
  for (const Sample& sample : profile.samples) total += sample.weight;
  return total;
}

void StoreTest::SetUp() {
  if (::access(kServerProgram, X_OK) != 0) GTEST_SKIP() << "clickhouse-server is not installed";
  ::setenv("no_proxy", "127.0.0.1,localhost", 1);
  box_.copy_in(build_path("tests/record_cli/subject"));
}

Result StoreTest::run(const std::string& script) const {
  return box_.run(formatted("export URL={} SCORCH_SPOOL=$PWD/spool\n{}", server_.url(), script));
}

void StoreTest::save(const std::string& name, const Profile& profile) const {
  Output out = Output::to_path(box_.path(name));
  write_profile(profile, out);
  out.commit();
}

Profile StoreTest::read(const std::string& query) const {
  std::vector<std::string> warnings;
  Profile profile = store::read(store::parse_url(server_.url() + query), warnings);
  EXPECT_THAT(warnings, testing::IsEmpty());
  return profile;
}

}  // namespace scorch::test
