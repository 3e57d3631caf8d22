#include "interpreter_relay.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "interpreter_messages.h"
#include "library_options.h"
#include "scorch/base/error.h"
#include "scorch/capture/interpreter.h"

namespace scorch::recorder::bpf {

InterpreterRelay::InterpreterRelay(capture::StackRequests& requests, Program& program, uint32_t lanes)
    : requests_(requests), program_(program), lanes_(lanes) {
  requests_.listen_for_interpreters([this](int32_t pid, const capture::Interpreter* interpreter) {
    if (interpreter != nullptr) return add(pid, *interpreter);
    ::bpf_map_delete_elem(program_.map("interpreters"), &pid);
  });
}

InterpreterRelay::~InterpreterRelay() { requests_.listen_for_interpreters(nullptr); }

// Where a map is full, the process has only native frames.
void InterpreterRelay::add(int32_t pid, const capture::Interpreter& interpreter) {
  KnownInterpreter known{interpreter.python, 0, static_cast<uint32_t>(::libbpf_num_possible_cpus())};
  ::bpf_map_update_elem(program_.map("interpreters"), &pid, &known, BPF_ANY);
  known.is_relative = 1;
  known.python.runtime -= interpreter.code_start;
  const ProgramShape shape{interpreter.code_bytes, interpreter.image_bytes};
  ::bpf_map_update_elem(program_.map("python_programs"), &shape, &known, BPF_ANY);
  if (walks_) return;

  bpf_map_create_opts options;
  clear_options(options);
  options.map_flags = BPF_F_INNER_MAP;
  walks_.reset(::bpf_map_create(BPF_MAP_TYPE_ARRAY, "python_walk", sizeof(uint32_t), sizeof(python_walk),
                                lanes_ * known.cpus, &options));
  const int first = 0, walks = walks_.get();
  if (!walks_ || ::bpf_map_update_elem(program_.map("python_walks"), &first, &walks, BPF_ANY) != 0)
    fail("cannot make room to read Python's frames: {}\nrecord with --sampler perf", errno_text(errno));
}

}  // namespace scorch::recorder::bpf
