#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "scorch/base/error.h"
#include "scorch/base/unique_fd.h"

namespace scorch::recorder {

// The command could not be run. `status` is what a shell would exit with: 127 if it is missing, else 126.
class ExecError : public Error {
 public:
  ExecError(const std::string& message, int exit_status) : Error(message), status(exit_status) {}
  int status;
};

struct ChildExit {
  int status = 0;  // 128 + N after signal N
  int signal = 0;
  rusage usage{};  // includes the descendants that it waited for
};

// A forked child that is held just before exec, so that events can be opened on it. One that is never
// released runs nothing; one that is released outlives this object.
class ChildProcess {
 public:
  // Each of `variables` is NAME=VALUE, to add to the environment or replace in it.
  explicit ChildProcess(const std::vector<std::string>& words,
                        const std::vector<std::string>& variables = {});
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  pid_t pid() const { return pid_; }

  // Returns once the exec has succeeded. Throws ExecError.
  void release();

  // Reaps the child if it has ended; never blocks.
  bool has_ended();
  // For a tracer, whose own wait calls see the child end.
  void set_ended(int wait_status, const rusage& usage);
  const std::optional<ChildExit>& exit() const { return exit_; }

 private:
  std::string program_;
  pid_t pid_ = -1;
  UniqueFd channel_;  // carries the release one way, and exec's errno the other
  std::optional<ChildExit> exit_;
};

}  // namespace scorch::recorder
