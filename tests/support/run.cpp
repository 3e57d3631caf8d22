#include "support/run.h"

#include <fcntl.h>
#include <grp.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <cstdlib>
#include <filesystem>

#include "scorch/base/files.h"
#include "scorch/base/output.h"
#include "scorch/base/text.h"

namespace scorch::test {
namespace fs = std::filesystem;

std::string source_path(std::string_view relative) { return fs::path(SCORCH_SOURCE_DIR) / relative; }
std::string build_path(std::string_view relative) { return fs::path(SCORCH_BUILD_DIR) / relative; }

std::optional<std::string> corpus_path(std::string_view relative) {
  const char* corpus = std::getenv("SCORCH_CORPUS");
  if (corpus == nullptr || !fs::is_directory(corpus)) return std::nullopt;
  return fs::absolute(corpus) / relative;
}

bool have_program(const std::string& name) {
  return std::system(("command -v " + shell_quoted(name) + " >/dev/null").c_str()) == 0;
}

bool is_root() { return ::geteuid() == 0; }

std::string perf_refusal() {
  perf_event_attr attr{};
  attr.size = sizeof attr;
  attr.type = PERF_TYPE_SOFTWARE;
  attr.exclude_kernel = 1;
  const UniqueFd fd{static_cast<int>(::syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0))};
  return fd ? "" : "perf_event_open is refused: " + errno_text(errno);
}

std::string shell_quoted(std::string_view word) {
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

Sandbox::Sandbox() : folder_(fs::temp_directory_path() / "scorch-test-XXXXXX") {
  if (::mkdtemp(folder_.data()) == nullptr) fail_errno("cannot make {}", folder_);
  ::chmod(folder_.c_str(), 0755);
  fs::create_directory(path());
  ::chmod(path().c_str(), 0777);
}

Sandbox::~Sandbox() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

std::string Sandbox::path(std::string_view name) const { return fs::path(folder_) / "work" / name; }

std::string Sandbox::write(std::string_view name, std::string_view content) const {
  Output out = Output::to_path(path(name));
  out.write(content);
  out.commit();
  return path(name);
}

std::string Sandbox::read(std::string_view name) const {
  auto content = read_file(path(name));
  if (!content) fail_errno("cannot read {}", path(name));
  return *content;
}

bool Sandbox::exists(std::string_view name) const { return fs::exists(path(name)); }

std::string Sandbox::copy_in(const std::string& file) const {
  fs::copy_file(file, path(base_name(file)), fs::copy_options::overwrite_existing);
  return path(base_name(file));
}

// A test is run again under another sampler by naming it in SCORCH_TEST_SAMPLER.
static std::string with_chosen_sampler(std::string script) {
  constexpr std::string_view kRecord = "scorch record ";
  const char* sampler = std::getenv("SCORCH_TEST_SAMPLER");
  if (sampler == nullptr || script.find("--sampler") != script.npos) return script;
  for (size_t at = script.find(kRecord); at != script.npos; at = script.find(kRecord, at))
    script.insert(at += kRecord.size(), formatted("--sampler {} ", sampler));
  return script;
}

Result Sandbox::run(const std::string& bash_script, User user) const {
  constexpr uid_t kNobody = 65534;
  const bool drop_root = user == User::Ordinary && is_root();
  if (drop_root && fs::exists(build_path("scorch"))) {
    fs::copy_file(build_path("scorch"), folder_ + "/scorch", fs::copy_options::skip_existing);
  }
  const std::string script =
      formatted("export PATH={}:{}; {}", shell_quoted(drop_root ? folder_ : build_path("")),
                drop_root ? "/usr/local/bin:/usr/bin:/bin" : "\"$PATH\"", with_chosen_sampler(bash_script));
  const std::string work = path();
  const UniqueFd in{::open("/dev/null", O_RDONLY | O_CLOEXEC)};
  const UniqueFd out{::memfd_create("out", MFD_CLOEXEC)};
  const UniqueFd err{::memfd_create("err", MFD_CLOEXEC)};
  for (const auto* stream : {&out, &err}) ::fcntl(stream->get(), F_SETFL, O_APPEND);
  const pid_t child = ::fork();
  if (child == 0) {
    if (::chdir(work.c_str()) != 0 || ::dup2(in.get(), 0) < 0 || ::dup2(out.get(), 1) < 0 ||
        ::dup2(err.get(), 2) < 0) {
      ::_exit(126);
    }
    if (drop_root && (::setgroups(0, nullptr) != 0 || ::setgid(kNobody) != 0 || ::setuid(kNobody) != 0))
      ::_exit(126);
    ::execl("/bin/bash", "bash", "-c", script.c_str(), nullptr);
    ::_exit(127);
  }
  int status = 0;
  if (child < 0 || ::waitpid(child, &status, 0) < 0) fail_errno("cannot run bash");
  const auto content = [](const UniqueFd& stream) {
    ::lseek(stream.get(), 0, SEEK_SET);
    return read_all(stream.get()).value();
  };
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), content(out), content(err)};
}

}  // namespace scorch::test
