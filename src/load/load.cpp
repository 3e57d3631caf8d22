#include "scorch/load/load.h"

#include <unistd.h>

#include "growth.h"
#include "input.h"
#include "scorch/base/error.h"
#include "scorch/base/secrets.h"
#include "scorch/base/text.h"
#include "scorch/capture/reader.h"
#include "scorch/importers/perf_data.h"
#include "scorch/importers/pprof.h"
#include "scorch/importers/text.h"
#include "scorch/profile/profile_file.h"
#include "scorch/resolve/parallel_unwinder.h"

namespace scorch {
namespace {

bool exists(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

// `perf record --threads` and `--kcore` write a folder, with the header in "data".
bool is_perf_folder(const std::string& path) { return path != "-" && exists(path + "/data"); }

std::optional<InputKind> kind_by_magic(Bytes start) {
  if (is_profile_file(start)) return InputKind::Profile;
  if (capture::is_capture(start)) return InputKind::Capture;
  if (importers::is_perf_data(start)) return InputKind::PerfData;
  return std::nullopt;
}

void take_resolved(Resolver& resolver, Loaded& loaded) {
  loaded.profile = resolver.take_profile();
  loaded.missing_binaries = resolver.missing_binaries();
}

void load_capture(Input& input, const LoadOptions& options, Loaded& loaded) {
  loaded.kind = InputKind::Capture;
  Resolver resolver(options.resolve);
  CountedRecords counted(resolver, input);
  if (auto warning = capture::read_capture(input, counted)) loaded.warnings.push_back(std::move(*warning));
  take_resolved(resolver, loaded);
}

void load_perf_data(Input& input, const std::string& path, const LoadOptions& options, Loaded& loaded) {
  loaded.kind = InputKind::PerfData;
  const MappedFile file = input.map();
  importers::PerfDataInput data{file.bytes(), {}, input.modified_ns(), options.progress};
  std::vector<MappedFile> thread_files;
  for (std::string name; exists(name = formatted("{}/data.{}", path, thread_files.size()));)
    data.thread_files.push_back(thread_files.emplace_back(name).bytes());
  Resolver resolver(options.resolve);
  uint64_t thread_bytes = 0;
  for (const Bytes thread_file : data.thread_files) thread_bytes += thread_file.size();
  std::optional<ParallelUnwinder> unwinder;
  capture::RecordSink* first = &resolver;
  if (importers::has_stack_copies(file.bytes()))
    first = &unwinder.emplace(resolver, options.resolve, file.bytes());
  CountedRecords counted(*first, input, thread_bytes);
  loaded.warnings = importers::read_perf_data(data, counted);
  if (unwinder) unwinder->finish();
  take_resolved(resolver, loaded);
}

// Little is read at first, but the start may be one long stack or a page of comments.
constexpr size_t kFirstLook = size_t{64} << 10, kLastLook = size_t{16} << 20;

[[noreturn]] void refuse_unknown(Input& input) {
  const std::string_view whole = as_text(input.peek(0)), start = trim(whole);
  if (start.empty() && whole.size() < kLastLook && !input.is_cut()) fail("it is empty");
  const bool is_binary = start.find('\0') != start.npos;
  if (!is_binary && whole.size() == kLastLook && whole.find_first_of("\r\n") == whole.npos)
    fail("a line is longer than the limit of {} MB", kLastLook >> 20);
  const size_t shown_bytes = is_binary ? 16 : 60;
  fail("it is not a profile, a capture, perf.data or pprof, and {}\nit starts: {}",
       is_binary ? "its NUL bytes show that it is not text"
                 : "no line is perf script text, a stack dump or a folded stack (a;b;c 12)",
       printable(start.substr(0, std::min(start.find_first_of("\r\n"), shown_bytes))));
}

void load_pprof(Input& input, Loaded& loaded) {
  loaded.kind = InputKind::Pprof;
  const MappedFile file = input.map();
  if (input.is_cut()) fail("this pprof file is cut short\nget it again");
  check_pprof_growth(input, file.bytes().size());
  loaded.profile = importers::read_pprof(file.bytes());
}

void load_text(Input& input, Loaded& loaded) {
  importers::refuse_foreign_format(as_text(input.peek(kFirstLook)));
  importers::TextKind kind = importers::TextKind::Unknown;
  for (size_t size = kFirstLook; kind == importers::TextKind::Unknown && size <= kLastLook; size *= 16) {
    std::string_view start = as_text(input.peek(size));
    if (start.size() == size) start = start.substr(0, start.find_last_of("\r\n") + 1);
    kind = importers::text_kind(start);
  }
  if (kind == importers::TextKind::Unknown) refuse_unknown(input);
  WatchedText text(input);
  if (kind == importers::TextKind::Folded) {
    loaded.kind = InputKind::Folded;
    loaded.profile = importers::read_folded(text, loaded.warnings);
  } else if (kind == importers::TextKind::PerfScript) {
    loaded.kind = InputKind::PerfScript;
    loaded.profile = importers::read_perf_script(text, loaded.warnings);
  } else {
    loaded.kind = InputKind::StackDump;
    loaded.profile = importers::read_stack_dump(text, loaded.warnings);
  }
  if (input.is_cut())
    loaded.warnings.emplace_back("the file is cut short; it is read up to its last whole line");
}

}  // namespace

std::optional<InputKind> binary_file_kind(const std::string& path) {
  try {
    return path == "-" ? std::nullopt : kind_by_magic(MappedFile(path).bytes());
  } catch (const Error&) {
    return std::nullopt;
  }
}

Loaded load_profile(const std::string& path, const LoadOptions& options) {
  if (path == "-" && ::isatty(STDIN_FILENO) != 0)
    fail("standard input is a terminal\npipe a profile in, or name a file");
  const std::string name = path == "-" ? "standard input" : printable(path);
  try {
    constexpr size_t kMagicBytes = 16;
    Input input(is_perf_folder(path) ? path + "/data" : path, options.progress);
    const std::optional<InputKind> kind = kind_by_magic(input.peek(kMagicBytes));
    Loaded loaded;
    if (kind == InputKind::Profile)
      loaded.profile = read_profile(input.map().bytes());
    else if (kind == InputKind::Capture)
      load_capture(input, options, loaded);
    else if (kind == InputKind::PerfData)
      load_perf_data(input, path, options, loaded);
    else if (importers::is_pprof(input.peek(kFirstLook)))
      load_pprof(input, loaded);
    else
      load_text(input, loaded);
    // Other tools, and scorch 0.1, store the command as it was typed.
    loaded.profile.info.command = without_secrets(loaded.profile.info.command);
    return loaded;
  } catch (const Error& error) {
    fail("cannot read {}: {}", name, error.what());
  } catch (const std::bad_alloc&) {
    fail("cannot read {}: it needs more memory than this process may have\nsee: ulimit -v", name);
  }
}

}  // namespace scorch
