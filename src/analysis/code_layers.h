#pragma once

#include "scorch/profile/profile.h"

namespace scorch {

// Whose code a frame is, nearest to the user first.
enum class Layer : uint8_t { Program, Language, System, Kernel, NotCode };

Table<FrameId, Layer> layers_of_frames(const Profile& profile);

// Of each stack, the part that ends in its innermost frame of the layer nearest to the user.
Table<StackId, StackId> nearest_to_the_program(const Profile& profile, const Table<FrameId, Layer>& layers);

// An interpreter or a virtual machine, which its users do not build.
bool is_runtime_binary(std::string_view path);

}  // namespace scorch
