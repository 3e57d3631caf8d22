#pragma once

#include <string_view>

#include "scorch/profile/profile.h"

namespace scorch::exporters {

// What a frame's colour stands for. The first seven are kinds of frame; the last five belong to diffs.
enum class Category : uint8_t {
  User,
  Kernel,
  Inlined,
  Jit,
  Waiting,
  Cut,
  Unsampled,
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
      "user", "kernel", "inlined", "JIT",      "waiting",           "cut", "unsampled", "thread",
      "grew", "new",    "shrank",  "vanished", "same, within noise"};
  return kNames[index_of(category)];
}

constexpr Category category_of(const Frame& frame) {
  constexpr Category kByKind[] = {Category::User, Category::Kernel,    Category::Jit,
                                  Category::Cut,  Category::Unsampled, Category::Waiting};
  return frame.inlined ? Category::Inlined : kByKind[index_of(frame.kind)];
}

}  // namespace scorch::exporters
