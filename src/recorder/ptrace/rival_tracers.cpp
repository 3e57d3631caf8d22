#include "rival_tracers.h"

#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>

#include "scorch/base/error.h"
#include "scorch/elf/elf_file.h"

namespace scorch::recorder {
namespace {

bool names_a_tracer(const std::string& path) try {
  using namespace std::string_view_literals;
  const elf::ElfFile file(path);
  const elf::Section* names = file.section(".dynstr");
  return names != nullptr &&
         std::ranges::any_of(
             std::array{"\0ptrace\0"sv, "__asan_init"sv, "__lsan_init"sv, "liblsan.so"sv}, [&](auto name) {
               return ::memmem(names->bytes.data(), names->bytes.size(), name.data(), name.size()) != nullptr;
             });
} catch (const Error&) {
  return false;
}

}  // namespace

bool RivalTracers::is_one(pid_t pid) {
  const std::string path = formatted("/proc/{}/exe", pid);
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) return false;
  const auto [entry, is_new] = known_.try_emplace({status.st_dev, status.st_ino, status.st_ctime});
  if (is_new) entry->second = names_a_tracer(path);
  return entry->second;
}

std::optional<TracingClaim> claim_of(capture::Task task, const CallEntry& call) {
  const uint64_t request = call.arguments[0];
  // LeakSanitizer does this for a child that cannot be traced, which then attaches to every thread.
  if (call.number == SYS_prctl && request == PR_SET_PTRACER && call.arguments[1] != 0)
    return TracingClaim{task.pid, true};
  if (call.number != SYS_ptrace) return std::nullopt;
  if (request == PTRACE_TRACEME) return TracingClaim{task.tid, false};
  if (request == PTRACE_ATTACH || request == PTRACE_SEIZE)
    return TracingClaim{static_cast<pid_t>(call.arguments[1]), false};
  return std::nullopt;
}

}  // namespace scorch::recorder
