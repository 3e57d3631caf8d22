#include "scorch/unwind/walker.h"

#include "step.h"

namespace scorch::unwind {
namespace {

constexpr unsigned kCacheBits = 13;

bool next_is_return_address(const WalkedStack& frames) {
  return !frames.empty() && !frames.back().site->rule.interrupted_caller;
}

bool is_after_call(const Site* site) { return site != nullptr && site->module->follows_call(*site); }

// A register that holds no frame pointer can point anywhere, and that is not a lack of stack memory.
bool is_wild_guess(Arch arch, const Rule& rule, const Registers& registers) {
  constexpr uint64_t kLargestFrame = 1 << 20;
  return rule.guessed &&
         lowest_address_needed(arch, rule, registers) - registers.value[sp_register(arch)] > kLargestFrame;
}

}  // namespace

Walker::Walker(Arch arch) : arch_(arch), cache_(size_t{1} << kCacheBits) {}

inline Site* Walker::site_at(const AddressSpace& space, uint64_t pc, bool is_return_address) {
  const uint64_t context = space.version() * 2 + (is_return_address ? 1 : 0);
  CachedSite& cached = cache_[(pc * 0x9e3779b97f4a7c15) >> (64 - kCacheBits)];
  if (cached.pc == pc && cached.context == context) [[likely]]
    return cached.site;
  // A call that never returns can end its function, leaving the return address in the next one.
  const RuntimeAddr address{is_return_address ? pc - 1 : pc};
  const MappedCode* code = space.find(address);
  cached = {pc, context,
            code != nullptr ? &code->module->site(code->offset_of(address), is_return_address) : nullptr};
  return cached.site;
}

// The first of the architecture's other ways to leave the frame that leads to a call.
std::optional<Step> Walker::step_otherwise(const AddressSpace& space, const Rule& rule, Registers& registers,
                                           StackView stack) {
  for (const GeneralRule& other :
       architecture(arch_).other_rules(rule, stack, registers.value[sp_register(arch_)])) {
    Registers caller = registers;
    const Step tried = step(arch_, {.general = &other, .kind = Rule::Kind::General}, caller, stack);
    if (tried.end || !is_after_call(site_at(space, caller.value[pc_register(arch_)], true))) continue;
    registers = caller;
    return tried;
  }
  return std::nullopt;
}

// Of a blocked thread, /proc gives only the stack pointer and the pc.
Step Walker::step_without_frame_pointer(const AddressSpace& space, const Site& site, Registers& registers,
                                        StackView stack) {
  const unsigned frame_pointer = fp_register(arch_);
  const auto offset = registers.has(frame_pointer) ? std::nullopt : site.module->frame_pointer_offset(site);
  if (!offset) return {StackEnd::BadRule};
  Registers caller = registers;
  caller.set(frame_pointer, registers.value[sp_register(arch_)] + *offset);
  const Step tried = step(arch_, site.rule, caller, stack);
  if (tried.end || !is_after_call(site_at(space, caller.value[pc_register(arch_)], true)))
    return {StackEnd::BadRule};
  registers = caller;
  return tried;
}

[[gnu::always_inline]] inline Walker::Advance Walker::advance_inline(const AddressSpace& space,
                                                                     const Site& site, Registers& registers,
                                                                     StackView stack) {
  const Arch arch = arch_;
  const Rule& rule = site.rule;
  if (rule.guessed && site.module->is_jit() && site.address != registers.value[pc_register(arch)])
      [[unlikely]] {
    const auto left = architecture(arch).leave_frameless_call(space, registers, stack);
    Site* caller = left ? site_at(space, left->value[pc_register(arch)], true) : nullptr;
    if (is_after_call(caller)) {
      registers = *left;
      return {std::nullopt, caller};
    }
  }
  Step step = step_inline(arch, rule, registers, stack);
  if (step.end && rule.kind == Rule::Kind::General)
    step = step_otherwise(space, rule, registers, stack).value_or(step);
  if (step.end == StackEnd::BadRule) step = step_without_frame_pointer(space, site, registers, stack);
  if (step.end) [[unlikely]] {
    const bool guessed_wrong =
        *step.end == StackEnd::BadRule ? rule.guessed : is_wild_guess(arch, rule, registers);
    return {guessed_wrong ? StackEnd::NoUnwindInfo : *step.end};
  }
  const uint64_t pc = registers.value[pc_register(arch)];
  Site* caller = site_at(space, pc, !rule.interrupted_caller);
  if (rule.guessed && !is_after_call(caller)) return {StackEnd::NoUnwindInfo};
  // Fibre libraries end a stack with a return address of 0.
  if (pc == 0 && step.return_slot != stack.base) return {StackEnd::Root};
  return {std::nullopt, caller};
}

Site* Walker::site(const AddressSpace& space, uint64_t pc, bool is_return_address) {
  return site_at(space, pc, is_return_address);
}

Walker::Advance Walker::advance(const AddressSpace& space, const Site& site, Registers& registers,
                                StackView stack) {
  return advance_inline(space, site, registers, stack);
}

StackEnd Walker::walk(const AddressSpace& space, Registers& registers, StackView stack, WalkedStack& frames) {
  const uint64_t& pc = registers.value[pc_register(arch_)];
  const uint64_t& sp = registers.value[sp_register(arch_)];
  Site* site = registers.has(pc_register(arch_)) ? site_at(space, pc, false) : nullptr;
  return step_to_end(
      frames, sp, [&]() __attribute__((always_inline))->std::optional<StackEnd> {
        if (site == nullptr) return StackEnd::NoMapping;
        frames.emplace_back() = {site, pc};
        if (!registers.has(sp_register(arch_))) return StackEnd::BadRule;
        const Advance next = advance_inline(space, *site, registers, stack);
        if (next.end) return *next.end;
        site = next.caller;
        return std::nullopt;
      });
}

StackEnd Walker::follow(const AddressSpace& space, std::span<const uint64_t> chain, WalkedStack& frames) {
  for (const uint64_t pc : chain) {
    Site* site = site_at(space, pc, next_is_return_address(frames));
    if (site == nullptr) return StackEnd::NoMapping;
    frames.push_back({site, pc});
  }
  return !frames.empty() && frames.back().site->rule.end == StackEnd::Root ? StackEnd::Root
                                                                           : StackEnd::Unknown;
}

}  // namespace scorch::unwind
