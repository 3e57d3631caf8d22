#pragma once

#include <memory>

#include "scorch/profile/profile.h"

namespace scorch {

// Builds a Profile in which equal rows share an id.
class ProfileBuilder {
 public:
  ProfileBuilder();
  // Goes on from a profile, whose ids stay valid.
  explicit ProfileBuilder(Profile profile);
  ProfileBuilder(ProfileBuilder&&) noexcept;
  ProfileBuilder& operator=(ProfileBuilder&&) noexcept;
  ~ProfileBuilder();

  StringId intern(std::string_view text);
  ModuleId intern(const Module& module);
  FrameId intern(const Frame& frame);
  ThreadId intern(const Thread& thread);
  StackId intern(StackId caller, FrameId frame);

  // A Cut, Unsampled or Waiting frame.
  FrameId marker(FrameKind kind, ModuleId module = ModuleId::None);

  // For samples, events, totals and info, and for rows known to be new.
  Profile& profile();

  // Puts the samples and wake-ups in time order.
  Profile finish() &&;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace scorch
