#include "scorch/analysis/wait_places.h"

#include <algorithm>
#include <optional>

#include "remedies.h"
#include "scorch/analysis/names.h"
#include "scorch/analysis/waits.h"
#include "scorch/base/text.h"

namespace scorch {
namespace {

// Whose code a frame is, nearest to the user first.
enum class Layer : uint8_t { Program, Language, System, Kernel, NotCode };

using Words = std::initializer_list<std::string_view>;

bool starts_with_any(std::string_view text, Words starts) {
  return std::any_of(starts.begin(), starts.end(),
                     [&](std::string_view start) { return text.starts_with(start); });
}
bool contains_any(std::string_view text, Words parts) {
  return std::any_of(parts.begin(), parts.end(),
                     [&](std::string_view part) { return text.find(part) != text.npos; });
}
bool is_any(std::string_view text, Words words) { return std::count(words.begin(), words.end(), text) > 0; }

Layer layer_of_module(std::string_view path) {
  const std::string_view file = base_name(path);
  if (starts_with_any(file, {"libc.", "libc-", "libpthread", "librt.", "libstdc++", "libc++", "libgcc_s",
                             "ld-", "[vdso]"}))
    return Layer::System;
  if (is_runtime_binary(path) || contains_any(path, {"/lib-dynload/"}) ||
      starts_with_any(
          file, {"libjava.", "libjli.", "libnio.", "libnet.", "libuv.", "libgomp.", "libomp.", "libstd-"}))
    return Layer::Language;
  return Layer::Program;
}

// For what is inlined into a program or linked statically, and for a language's standard library.
Layer layer_of_function(std::string_view name) {
  if (name.starts_with('<')) name.remove_prefix(1);
  if (name.ends_with("@plt") ||
      starts_with_any(name, {"__lll_", "__futex", "__libc_", "__GI_", "__pthread_", "___pthread_", "pthread_",
                             "futex_", "__syscall", "__internal_syscall", "__clock_nanosleep", "__new_sem_",
                             "_IO_", "__gthread"}) ||
      is_any(
          name.substr(std::min(name.find_first_not_of('_'), name.size())),
          {"start", "read",      "write",  "recv",       "send",   "recvmsg", "accept",    "connect",
           "poll",  "ppoll",     "select", "epoll_wait", "sleep",  "usleep",  "nanosleep", "clock_nanosleep",
           "fsync", "fdatasync", "wait4",  "waitpid",    "syscall"}))
    return Layer::System;
  if (starts_with_any(
          name, {"std::", "__gnu_cxx::", "core::", "alloc::", "java.", "jdk.", "sun.", "runtime.", "runtime/",
                 "internal/", "syscall.", "sync.", "os.", "os/", "time.", "net.", "io.", "bufio."}) ||
      name.find(" (node:") != name.npos)
    return Layer::Language;
  return Layer::Program;
}

bool is_python_library(std::string_view file) {
  return contains_any(file, {"/lib/python3", "<frozen "}) &&
         !contains_any(file, {"/site-packages/", "/dist-packages/"});
}

// For input that does not record a wait's system call.
WaitKind kind_by_name(std::string_view name) {
  if (contains_any(name, {"futex", "lll_lock", "pthread_cond", "pthread_mutex", "sem_wait"}))
    return WaitKind::Lock;
  if (contains_any(name, {"nanosleep"})) return WaitKind::Sleep;
  if (contains_any(name, {"epoll_wait", "epoll_pwait", "sys_poll", "do_select", "__poll", "__select"}))
    return WaitKind::Poll;
  if (contains_any(name, {"pipe_read", "pipe_write"})) return WaitKind::Pipe;
  if (contains_any(name, {"sock_recvmsg", "sock_sendmsg", "sk_wait", "_accept", "unix_stream"}))
    return WaitKind::Network;
  if (contains_any(name, {"io_schedule", "fsync", "fdatasync"})) return WaitKind::Disk;
  if (contains_any(name, {"wait4", "waitid", "waitpid"})) return WaitKind::Child;
  return WaitKind::Other;
}

struct NameTraits {
  Layer layer = Layer::Program;
  WaitKind kind = WaitKind::Other;
  bool names_lock = false, acquires_lock = false;
};

NameTraits traits_of(std::string_view name) {
  const std::string_view scoped = without_parameters(without_place(name));
  const std::string own = lower_case(scoped.substr(scoped.find_last_of(":.") + 1));
  const bool names_lock =
      contains_any(own, {"lock", "monitorenter"}) && !contains_any(own, {"clock", "block", "unlock"});
  return {layer_of_function(name), kind_by_name(name), names_lock,
          names_lock && contains_any(own, {"acquire"})};
}

Table<FrameId, NameTraits> traits_of_frames(const Profile& profile) {
  Table<ModuleId, Layer> modules;
  for (const Module& module : profile.modules)
    modules.push_back(layer_of_module(profile.strings[module.path]));
  Table<StringId, std::optional<NameTraits>> names(profile.strings.size());
  Table<FrameId, NameTraits> frames;
  for (const Frame& frame : profile.frames) {
    std::optional<NameTraits>& known = names[frame.function];
    if (!known) known = traits_of(profile.strings[frame.function]);
    NameTraits& traits = frames.emplace_back(*known);
    if (frame.kind == FrameKind::User) traits.layer = std::max(traits.layer, modules[frame.module]);
    if (frame.runtime || (frame.unnamed && frame.module == ModuleId::None) ||
        is_python_library(profile.strings[frame.file]))
      traits.layer = std::max(traits.layer, Layer::Language);
    if (frame.kind == FrameKind::Kernel) traits.layer = Layer::Kernel;
    if (!is_code(frame.kind)) traits.layer = Layer::NotCode;
    if (traits.layer < Layer::System) traits.kind = WaitKind::Other;
    if (traits.layer >= Layer::Kernel || frame.runtime) traits.names_lock = traits.acquires_lock = false;
  }
  return frames;
}

}  // namespace

Table<FrameId, uint8_t> frames_of_the_program(const Profile& profile) {
  Table<FrameId, uint8_t> marks;
  for (const NameTraits& traits : traits_of_frames(profile)) marks.push_back(traits.layer == Layer::Program);
  return marks;
}

Table<StackId, WaitPlace> find_wait_places(const Profile& profile) {
  const Table<FrameId, NameTraits> traits = traits_of_frames(profile);
  Table<StackId, WaitPlace> places(profile.stacks.size());
  Table<StackId, uint8_t> acquiring(profile.stacks.size());
  for (size_t index = 1; index < places.size(); ++index) {
    const auto stack = static_cast<StackId>(index);
    const auto [caller, id] = profile.stacks[stack];
    const NameTraits& own = traits[id];
    WaitPlace& found = places[stack] = places[caller];
    const Layer nearest =
        found.place == StackId::Empty ? Layer::Kernel : traits[profile.stacks[found.place].frame].layer;
    if (own.layer <= nearest) found.place = stack;
    found.is_in_program |= own.layer == Layer::Program;
    if (found.kind == WaitKind::Other) found.kind = own.kind;
    found.wants_lock |= own.names_lock;
    acquiring[stack] = acquiring[caller] != 0 || own.acquires_lock;
    if (const WaitKind recorded = profile.frames[id].wait; recorded != WaitKind::Other) found.kind = recorded;
    // A database waits for its own locks as it does for its clients, in poll.
    if (found.kind == WaitKind::Poll && acquiring[stack] != 0) found.kind = WaitKind::Lock;
  }
  return places;
}

}  // namespace scorch
