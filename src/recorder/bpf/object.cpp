#include "object.h"

#include <bpf/libbpf.h>

#include "library_options.h"
#include "sampler.h"
#include "scorch/base/text.h"

namespace scorch::recorder::bpf {
namespace {

constexpr const char* kPrivilegeRemedy = "run as root; in Docker: docker run --cap-add BPF --cap-add PERFMON";

// libbpf's callback takes no context.
thread_local std::string libbpf_warnings;

int keep_warning(libbpf_print_level level, const char* pattern, va_list arguments) {
  if (level != LIBBPF_WARN) return 0;
  char* text = nullptr;
  if (::vasprintf(&text, pattern, arguments) >= 0) libbpf_warnings += text;
  ::free(text);
  return 0;
}

// The verifier gives its reason at the end of a long log, just before its statistics.
std::string_view reason_in(std::string_view warnings) {
  const size_t statistics = warnings.rfind("\nprocessed ");
  if (statistics == warnings.npos) return warnings.substr(0, warnings.find('\n'));
  warnings = warnings.substr(0, statistics);
  return warnings.substr(warnings.rfind('\n') + 1);
}

}  // namespace

void refuse(std::string_view step) {
  const int code = errno;
  const std::string cause = formatted("cannot {}: {}", step, errno_text(code));
  if (code == EPERM) throw SamplerUnavailable(formatted("{}\n{}", cause, kPrivilegeRemedy));
  const std::string_view reason = reason_in(libbpf_warnings);
  throw SamplerUnavailable(formatted("{}{}{}\nit needs Linux 5.17 or later, built with CONFIG_DEBUG_INFO_BTF",
                                     cause, reason.empty() ? "" : "; ", printable(reason)));
}

void require_bpf_privilege() {
  const Privileges privileges = Privileges::of_this_process();
  if (!privileges.cap_sys_admin && !privileges.cap_perfmon)
    throw SamplerUnavailable(formatted("loading BPF needs CAP_BPF and CAP_PERFMON\n{}", kPrivilegeRemedy));
}

bool has_resume_tracepoint() {
  static const bool found = [] {
    ::libbpf_set_print(keep_warning);
    return ::libbpf_find_vmlinux_btf_id("sched_exit_tp", BPF_TRACE_RAW_TP) > 0;
  }();
  return found;
}

void CloseObject::operator()(bpf_object* object) const { ::bpf_object__close(object); }

Object open_object(const char* start, const char* end) {
  libbpf_warnings.clear();
  ::libbpf_set_print(keep_warning);
  bpf_object_open_opts options;
  clear_options(options);
  options.object_name = "scorch";
  Object object(::bpf_object__open_mem(
      start, reinterpret_cast<uintptr_t>(end) - reinterpret_cast<uintptr_t>(start), &options));
  if (!object) refuse("read the BPF program");
  return object;
}

}  // namespace scorch::recorder::bpf
