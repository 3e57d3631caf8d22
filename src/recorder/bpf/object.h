#pragma once

#include <memory>
#include <string_view>

struct bpf_object;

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
