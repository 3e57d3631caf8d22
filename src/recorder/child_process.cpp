#include "scorch/recorder/child_process.h"

#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>

#include "scorch/base/text.h"
#include "signal_pipe.h"

namespace scorch::recorder {
namespace {

constexpr int kNotExecutable = 126;
constexpr int kNotFound = 127;

[[noreturn]] void exec_when_released(int channel, char* const* arguments, char* const* environment) {
  char go = 0;
  if (TEMP_FAILURE_RETRY(::read(channel, &go, 1)) != 1) ::_exit(kNotExecutable);
  SignalPipe::restore_dispositions();
  ::execvpe(arguments[0], arguments, environment);
  const int code = errno;
  ::send(channel, &code, sizeof code, MSG_NOSIGNAL);
  ::_exit(kNotExecutable);
}

std::vector<char*> environment_with(const std::vector<std::string>& variables) {
  std::vector<char*> entries;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const auto replaces = [old = std::string_view(*entry)](std::string_view variable) {
      return old.starts_with(variable.substr(0, variable.find('=') + 1));
    };
    if (std::ranges::none_of(variables, replaces)) entries.push_back(*entry);
  }
  for (const std::string& variable : variables) entries.push_back(const_cast<char*>(variable.c_str()));
  entries.push_back(nullptr);
  return entries;
}

ExecError exec_error(const std::string& program, int code) {
  const std::string name = printable(program);
  const bool is_path = program.find('/') != std::string::npos;
  const bool is_here = ::access(program.c_str(), F_OK) == 0;
  if (code != ENOENT && code != ENOTDIR) {
    return {formatted("cannot run {}: {}\ncheck that it is a program for this machine and may be executed",
                      name, errno_text(code)),
            kNotExecutable};
  }
  if (is_path && is_here) {
    return {
        formatted("cannot run {}: its interpreter was not found\ncheck its #! line or its ELF loader", name),
        kNotFound};
  }
  if (is_path) return {formatted("cannot run {}: no such file\ncheck the path", name), kNotFound};
  return {formatted("cannot run {}: command not found\n{}", name,
                    is_here ? "for the file in this folder, write ./" + name : "check the spelling and PATH"),
          kNotFound};
}

}  // namespace

ChildProcess::ChildProcess(const std::vector<std::string>& words, const std::vector<std::string>& variables)
    : program_(words.at(0)) {
  std::vector<char*> arguments;
  for (const std::string& word : words) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  const std::vector<char*> environment = environment_with(variables);

  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    fail_errno("cannot start {}", printable(program_));
  channel_.reset(ends[0]);
  const UniqueFd childs_end{ends[1]};
  pid_ = ::fork();
  if (pid_ < 0) fail_errno("cannot start {}", printable(program_));
  if (pid_ == 0) {
    channel_.reset();
    exec_when_released(childs_end.get(), arguments.data(), environment.data());
  }
}

ChildProcess::~ChildProcess() {
  if (!channel_ || exit_) return;
  ::kill(pid_, SIGKILL);
  TEMP_FAILURE_RETRY(::waitpid(pid_, nullptr, 0));
}

void ChildProcess::release() {
  int code = 0;
  ::send(channel_.get(), "g", 1, MSG_NOSIGNAL);
  if (TEMP_FAILURE_RETRY(::read(channel_.get(), &code, sizeof code)) == sizeof code)
    throw exec_error(program_, code);
  channel_.reset();
}

bool ChildProcess::has_ended() {
  int wait_status = 0;
  rusage usage{};
  if (!exit_ && ::wait4(pid_, &wait_status, WNOHANG, &usage) == pid_ && !WIFSTOPPED(wait_status))
    set_ended(wait_status, usage);
  return exit_.has_value();
}

void ChildProcess::set_ended(int wait_status, const rusage& usage) {
  const int signal = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;
  exit_ = ChildExit{signal != 0 ? 128 + signal : WEXITSTATUS(wait_status), signal, usage};
}

}  // namespace scorch::recorder
