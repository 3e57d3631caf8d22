#pragma once

#include <string_view>

#include "scorch/profile/profile.h"

namespace scorch::exporters {

// What a frame's colour stands for. The first ten are kinds of frame; the last five belong to diffs.
enum class Category : uint8_t {
  User,
  Kernel,
  Inlined,
  Jit,
  Waiting,
  Cut,
  Unsampled,
  Python,
  Java,
  JavaScript,
  Thread,
  Grew,
  New,
  Shrank,
  Vanished,
  Unchanged,
  Count
};

constexpr std::string_view name_of(Category category) {
  constexpr std::string_view kNames[] = {
      "user", "kernel",     "inlined", "JIT",  "waiting", "cut",    "unsampled", "Python",
      "Java", "JavaScript", "thread",  "grew", "new",     "shrank", "vanished",  "same, within noise"};
  return kNames[index_of(category)];
}

constexpr Category category_of(const Frame& frame) {
  using enum Category;
  constexpr Category kByKind[] = {User, Kernel, Jit, Cut, Unsampled, Waiting, Python, Java, JavaScript};
  static_assert(std::size(kByKind) == index_of(FrameKind::Count));
  // A virtual machine inlines most calls, and not the same ones all the time, so there the language says
  // more.
  return frame.inlined && !is_script(frame.kind) ? Inlined : kByKind[index_of(frame.kind)];
}

}  // namespace scorch::exporters
