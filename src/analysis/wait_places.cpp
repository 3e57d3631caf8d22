#include "scorch/analysis/wait_places.h"

#include <optional>

#include "code_layers.h"
#include "scorch/analysis/names.h"
#include "scorch/base/text.h"
#include "word_tests.h"

namespace scorch {
namespace {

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
  WaitKind kind = WaitKind::Other;
  bool names_lock = false, acquires_lock = false;
};

NameTraits traits_of(std::string_view name) {
  const std::string_view scoped = without_parameters(without_place(name));
  const std::string own = lower_case(scoped.substr(scoped.find_last_of(":.") + 1));
  const bool names_lock =
      contains_any(own, {"lock", "monitorenter"}) && !contains_any(own, {"clock", "block", "unlock"});
  return {kind_by_name(name), names_lock, names_lock && contains_any(own, {"acquire"})};
}

Table<FrameId, NameTraits> traits_of_frames(const Profile& profile, const Table<FrameId, Layer>& layers) {
  Table<StringId, std::optional<NameTraits>> names(profile.strings.size());
  Table<FrameId, NameTraits> frames;
  for (const Frame& frame : profile.frames) {
    std::optional<NameTraits>& known = names[frame.function];
    if (!known) known = traits_of(profile.strings[frame.function]);
    const Layer layer = layers.at(frames.size());
    NameTraits& traits = frames.emplace_back(*known);
    if (layer < Layer::System) traits.kind = WaitKind::Other;
    if (layer >= Layer::Kernel || frame.runtime) traits.names_lock = traits.acquires_lock = false;
  }
  return frames;
}

}  // namespace

Table<StackId, WaitPlace> find_wait_places(const Profile& profile) {
  const Table<FrameId, Layer> layers = layers_of_frames(profile);
  const Table<StackId, StackId> nearest = nearest_to_the_program(profile, layers);
  const Table<FrameId, NameTraits> traits = traits_of_frames(profile, layers);
  Table<StackId, WaitPlace> places(profile.stacks.size());
  Table<StackId, uint8_t> acquiring(profile.stacks.size());
  for (size_t index = 1; index < places.size(); ++index) {
    const auto stack = static_cast<StackId>(index);
    const auto [caller, id] = profile.stacks[stack];
    const NameTraits& own = traits[id];
    WaitPlace& found = places[stack] = places[caller];
    found.place = nearest[stack];
    found.is_in_program |= layers[id] == Layer::Program;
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
