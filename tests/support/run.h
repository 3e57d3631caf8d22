#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace scorch::test {

std::string source_path(std::string_view relative);
std::string build_path(std::string_view relative);
// A file or folder under SCORCH_CORPUS; empty when that is not set.
std::optional<std::string> corpus_path(std::string_view relative);

bool have_program(const std::string& name);
bool is_root();
// Why this process cannot sample itself; empty when it can.
std::string perf_refusal();
std::string shell_quoted(std::string_view word);

struct Result {
  int status = -1;  // 128 + N after signal N
  std::string out;
  std::string err;
};

// Ordinary is `nobody` when the tests run as root, and otherwise the current user.
enum class User { Current, Ordinary };

// A temporary folder that any user may write, in which to run shell commands with `scorch` on the PATH.
class Sandbox {
 public:
  Sandbox();
  Sandbox(const Sandbox&) = delete;
  Sandbox& operator=(const Sandbox&) = delete;
  ~Sandbox();

  std::string path(std::string_view name = "") const;
  std::string write(std::string_view name, std::string_view content) const;
  std::string read(std::string_view name) const;
  bool exists(std::string_view name) const;
  // Copies a file in under its base name, since an ordinary user may not reach the build folder.
  std::string copy_in(const std::string& file) const;

  Result run(const std::string& bash_script, User user = User::Current) const;

 private:
  std::string folder_;
};

}  // namespace scorch::test

#define SKIP_WITHOUT_PERF() \
  if (const std::string why = ::scorch::test::perf_refusal(); !why.empty()) GTEST_SKIP() << why
#define SKIP_WITHOUT_PROGRAM(name) \
  if (!::scorch::test::have_program(name)) GTEST_SKIP() << (name) << " is not installed"
#define SKIP_UNLESS_ROOT() \
  if (!::scorch::test::is_root()) GTEST_SKIP() << "needs root"
