#include <dlfcn.h>
#include <elfutils/debuginfod.h>

#include <atomic>
#include <cstdlib>
#include <future>

#include "scorch/base/clock.h"
#include "scorch/base/error.h"
#include "scorch/base/signal_free_thread.h"
#include "scorch/base/unique_fd.h"
#include "scorch/elf/debug_files.h"
#include "scorch/elf/downloads.h"

namespace scorch::elf {
namespace {

std::atomic<bool> downloads_cancelled{false};

}  // namespace

void cancel_downloads() { downloads_cancelled = true; }

#if SCORCH_STATIC

std::optional<std::string> fetch_from_debuginfod(Bytes, Download) {
  fail("the static build has no debuginfod client");
}

#else

namespace {

// The library brings in curl and a TLS stack, which would slow the start of every command.
template <class Function>
Function* client_function(const char* name) {
  static void* const library = ::dlopen("libdebuginfod.so.1", RTLD_LAZY);
  void* function = library != nullptr ? ::dlsym(library, name) : nullptr;
  if (function == nullptr) fail("libdebuginfod.so.1 cannot be loaded; install libdebuginfod1");
  return reinterpret_cast<Function*>(function);
}
#define CLIENT(name) client_function<decltype(name)>(#name)

// Some versions of the library report no progress until a server answers, and cannot be stopped meanwhile. So
// a fetch has a thread of its own, which may be left behind.
struct Transfer {
  std::atomic<uint64_t> last_progress_ns = now_ns();
  std::atomic<bool> is_abandoned = false;
  long received = 0;
};

int note_progress(debuginfod_client* client, long received, long) {
  auto& transfer = *static_cast<Transfer*>(CLIENT(debuginfod_get_user_data)(client));
  // Until a server answers, `received` only counts polls.
  const bool answered = CLIENT(debuginfod_get_url)(client) != nullptr;
  if (answered && std::exchange(transfer.received, received) != received)
    transfer.last_progress_ns = now_ns();
  return transfer.is_abandoned ? 1 : 0;
}

std::optional<std::string> fetch(const std::string& build_id, Download what, Transfer& transfer) {
  const std::unique_ptr<debuginfod_client, decltype(&debuginfod_end)> client{CLIENT(debuginfod_begin)(),
                                                                             CLIENT(debuginfod_end)};
  if (!client) fail("the debuginfod client did not start");
  CLIENT(debuginfod_set_user_data)(client.get(), &transfer);
  CLIENT(debuginfod_set_progressfn)(client.get(), note_progress);
  char* path = nullptr;
  const auto find =
      what == Download::Executable ? CLIENT(debuginfod_find_executable) : CLIENT(debuginfod_find_debuginfo);
  const UniqueFd file{find(client.get(), reinterpret_cast<const unsigned char*>(build_id.data()),
                           static_cast<int>(build_id.size()), &path)};
  const std::unique_ptr<char, decltype(&std::free)> owned_path{path, std::free};
  return file ? std::optional<std::string>(path) : std::nullopt;
}

}  // namespace

std::optional<std::string> fetch_from_debuginfod(Bytes build_id, Download what) {
  constexpr uint64_t kPatienceNs = 10 * kNsPerSecond;
  const char* servers = std::getenv("DEBUGINFOD_URLS");
  if (servers == nullptr || *servers == '\0') fail("DEBUGINFOD_URLS names no server");
  // One silent server must not cost its timeout once for every module.
  static std::atomic<bool> timed_out{false};
  const auto transfer = std::make_shared<Transfer>();
  const auto check_patience = [&] {
    transfer->is_abandoned = downloads_cancelled || timed_out;
    if (downloads_cancelled) fail("fetching from debuginfod was interrupted");
    if (timed_out) fail("the debuginfod server did not answer");
  };
  check_patience();
  std::packaged_task task(
      [id = std::string(as_text(build_id)), what, transfer] { return fetch(id, what, *transfer); });
  auto path = task.get_future();
  signal_free_thread(std::move(task)).detach();
  while (path.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) {
    if (now_ns() > transfer->last_progress_ns + kPatienceNs) timed_out = true;
    check_patience();
  }
  return path.get();
}

#endif

}  // namespace scorch::elf
