#pragma once

#include <gmock/gmock.h>

#include <map>

#include "scorch/base/unique_fd.h"
#include "scorch/store/store.h"
#include "support/run.h"

namespace scorch::test {

// Takes connections on a free port of the loopback address, and never answers.
struct SilentPort {
  SilentPort();
  UniqueFd socket;
  int number = 0;
};

// A ClickHouse server on the loopback address. Besides `default` it has the user `ann`, with kPassword.
class Server {
 public:
  static constexpr const char* kPassword = "hunter2 &:@";

  Server();
  ~Server() { kill(); }

  // `settings` is more XML for its configuration. Returns once it answers.
  void start(const std::string& settings = "");
  void kill();

  std::string url(const std::string& database = "profiles") const;
  std::string sql(const std::string& statement) const;

  int http_port = 0, tcp_port = 0;

 private:
  Sandbox folder_;
  pid_t pid_ = 0;
};

// The weight and the number of samples of each distinct event, thread name and stack.
using Weights = std::map<std::string, std::pair<uint64_t, uint64_t>>;
Weights weights_of(const Profile& profile);
uint64_t total_of(const Profile& profile);

class StoreTest : public testing::Test {
 protected:
  void SetUp() override;

  // With $URL set, and slices waiting in ./spool.
  Result run(const std::string& script) const;
  void save(const std::string& name, const Profile& profile) const;
  Profile read(const std::string& query = "") const;

  Server server_;
  Sandbox box_;
};

}  // namespace scorch::test
