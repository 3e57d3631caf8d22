#pragma once

#include <memory>
#include <string_view>

struct bpf_object;

// Declares scorch_bpf_NAME and scorch_bpf_NAME_end, the bounds of the compiled program/NAME.bpf.c.
#define SCORCH_EMBED_BPF(name)                                                                        \
  asm(".pushsection .rodata\n.balign 8\nscorch_bpf_" #name ": .incbin \"" SCORCH_BPF_FOLDER "/" #name \
      ".bpf.o\"\nscorch_bpf_" #name "_end:\n.popsection");                                            \
  extern "C" const char scorch_bpf_##name, scorch_bpf_##name##_end

namespace scorch::recorder::bpf {

struct CloseObject {
  void operator()(bpf_object* object) const;
};
using Object = std::unique_ptr<bpf_object, CloseObject>;

// It is not yet in the kernel. Both of these throw SamplerUnavailable, with the cause and the remedy.
Object open_object(const char* start, const char* end);
// Throws if this process plainly may not load one.
void require_bpf_privilege();

// Throws SamplerUnavailable for a call of libbpf that has just failed: "cannot STEP".
[[noreturn]] void refuse(std::string_view step);

// Whether the kernel can run a program in a thread just as it gets a CPU.
bool has_resume_tracepoint();

}  // namespace scorch::recorder::bpf
