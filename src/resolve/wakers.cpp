#include "wakers.h"

#include <algorithm>

namespace scorch {
namespace {

// Where interrupts enter the kernel on x86-64 and aarch64. Work that they defer runs below these too.
bool enters_interrupt(std::string_view function) {
  constexpr std::string_view kPrefixes[] = {
      "asm_sysvec_", "asm_common_interrupt", "fred_extint", "fred_sysvec_", "asm_exc_xen_hypervisor_callback",
      "el1h_64_irq", "el1h_64_fiq",          "el0t_64_irq", "el0t_64_fiq",  "el0t_32_irq"};
  return std::ranges::any_of(kPrefixes,
                             [&](std::string_view prefix) { return function.starts_with(prefix); });
}

// The stack from try_to_wake_up outwards. Empty unless it shows a thread's own doing.
std::optional<StackId> own_doing(const Profile& profile, StackId leaf) {
  std::optional<StackId> waking;
  for (StackId stack = leaf; stack != StackId::Empty; stack = profile.stacks[stack].caller) {
    const Frame& frame = profile.frames[profile.stacks[stack].frame];
    if (frame.kind != FrameKind::Kernel) break;
    const std::string_view function = profile.strings[frame.function];
    if (enters_interrupt(function)) return std::nullopt;
    if (!waking && function.starts_with("try_to_wake_up")) waking = stack;
  }
  return waking;
}

}  // namespace

void keep_true_wakers(Profile& profile) {
  std::vector<Wakeup> kept;
  for (Wakeup wakeup : profile.wakeups) {
    const std::optional<StackId> stack = own_doing(profile, wakeup.stack);
    if (!stack) continue;
    wakeup.stack = *stack;
    kept.push_back(wakeup);
  }
  std::ranges::stable_sort(kept, {}, &Wakeup::time_ns);
  profile.wakeups = std::move(kept);
}

}  // namespace scorch
