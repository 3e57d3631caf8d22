#include "remedies.h"

namespace scorch {

std::string_view remedy_for_cut(StackEnd reason, bool in_runtime) {
  switch (reason) {
    case StackEnd::SnapshotExhausted:
      return "record with scorch as root, and with no size in --call-graph, to copy stacks of any depth";
    case StackEnd::MissingBinary:
      return "read the perf.data, or the capture that was kept as FILE.raw, with --symfs DIR, where DIR "
             "holds the "
             "binary that ran";
    case StackEnd::MarkedCut:
      return "a report on the recording that this was exported from says why";
    case StackEnd::DepthLimit:
      return "the stack is deeper than can be kept; its innermost frames are right";
    default:
      break;
  }
  if (in_runtime)
    return "this is a language runtime's own code, which no build flag of yours changes; the frames that are "
           "shown "
           "are right";
  if (reason == StackEnd::NoMapping)
    return "if this was recorded with frame pointers (perf record -g, --call-graph fp), record with scorch's "
           "defaults, or build with -fno-omit-frame-pointer; else the code's unwind tables are wrong or "
           "missing";
  return "build the code with -fasynchronous-unwind-tables or -fno-omit-frame-pointer";
}

std::string_view remedy_for_names(FrameKind kind, std::string_view module_path, bool input_has_modules) {
  if (kind == FrameKind::Kernel) return "record as root to name kernel frames";
  if (kind == FrameKind::Jit) return "the runtime gave this code no name in a perf map or a jitdump file";
  if (kind == FrameKind::Python)
    return "their threads would not give way to scorch, as on a crowded CPU; record as root";
  if (is_script(kind)) return "their code was freed, or its process had ended, before it could be read";
  if (!input_has_modules)
    return "the tool that wrote this input had no names for them; record with scorch, or give that tool the "
           "symbols";
  if (module_path.empty())
    return "these addresses are in no mapped file: JIT code without a perf map, or a wrong stack";
  if (module_path == "[vdso]" || module_path == "[vsyscall]")
    return "the kernel provides this code, with few symbols; its callers are named";
  return "install its debug symbols, or keep its symbol table, and record again";
}

}  // namespace scorch
