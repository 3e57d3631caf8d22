#include "code_layers.h"

#include <optional>

#include "scorch/analysis/presentation.h"
#include "scorch/analysis/waits.h"
#include "scorch/base/text.h"
#include "word_tests.h"

namespace scorch {
namespace {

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
  if (starts_with_any(name, {"std::",   "__gnu_cxx::", "core::",      "alloc::",     "java.",    "jdk.",
                             "sun.",    "runtime.",    "runtime/",    "internal/",   "syscall.", "sync.",
                             "os.",     "os/",         "time.",       "net.",        "io.",      "bufio.",
                             "__rust_", "__rdl_",      "hashbrown::", "operator new"}) ||
      name.find(" (node:") != name.npos)
    return Layer::Language;
  return Layer::Program;
}

// An inlined function may have no name but its own, such as "allocate" or "operator()".
bool is_library_source(std::string_view file) {
  if (file.starts_with("/rustc/") || contains_any(file, {"/include/c++/"})) return true;
  return contains_any(file, {"/lib/python3", "<frozen "}) &&
         !contains_any(file, {"/site-packages/", "/dist-packages/"});
}

}  // namespace

bool is_runtime_binary(std::string_view path) {
  constexpr std::string_view kNames[] = {"python",  "libpython", "java", "libjvm", "node",
                                         "libnode", "beam",      "ruby", "libruby"};
  const std::string_view file = base_name(path);
  return std::count(std::begin(kNames), std::end(kNames),
                    file.substr(0, file.find_first_of(".-0123456789"))) > 0;
}

Table<FrameId, Layer> layers_of_frames(const Profile& profile) {
  Table<ModuleId, Layer> modules;
  for (const Module& module : profile.modules)
    modules.push_back(layer_of_module(profile.strings[module.path]));
  Table<StringId, std::optional<Layer>> names(profile.strings.size());
  Table<FrameId, Layer> layers;
  for (const Frame& frame : profile.frames) {
    std::optional<Layer>& by_name = names[frame.function];
    if (!by_name) by_name = layer_of_function(profile.strings[frame.function]);
    Layer& layer = layers.emplace_back(*by_name);
    if (frame.kind == FrameKind::User) layer = std::max(layer, modules[frame.module]);
    if (frame.runtime || (frame.unnamed && frame.module == ModuleId::None) ||
        is_library_source(profile.strings[frame.file]))
      layer = std::max(layer, Layer::Language);
    if (frame.kind == FrameKind::Kernel) layer = Layer::Kernel;
    if (!is_code(frame.kind)) layer = Layer::NotCode;
  }
  return layers;
}

Table<StackId, StackId> nearest_to_the_program(const Profile& profile, const Table<FrameId, Layer>& layers) {
  Table<StackId, StackId> nearest(profile.stacks.size());
  for (size_t index = 1; index < nearest.size(); ++index) {
    const auto [caller, frame] = profile.stacks.at(index);
    const StackId outer = nearest[caller];
    const Layer outer_layer = outer == StackId::Empty ? Layer::Kernel : layers[profile.stacks[outer].frame];
    nearest.at(index) = layers[frame] <= outer_layer ? static_cast<StackId>(index) : outer;
  }
  return nearest;
}

Table<FrameId, uint8_t> frames_of_the_program(const Profile& profile) {
  Table<FrameId, uint8_t> marks;
  for (const Layer layer : layers_of_frames(profile)) marks.push_back(layer == Layer::Program);
  return marks;
}

void end_stacks_in_the_program(Profile& profile) {
  const Table<StackId, StackId> nearest = nearest_to_the_program(profile, layers_of_frames(profile));
  for (Sample& sample : profile.samples)
    if (nearest[sample.stack] != StackId::Empty) sample.stack = nearest[sample.stack];
}

}  // namespace scorch
