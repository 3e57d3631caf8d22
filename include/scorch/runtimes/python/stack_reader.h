#pragma once

#include "scorch/capture/stack_requests.h"

namespace scorch::runtimes::python {

// Runs the walk from outside a process, for the samplers that hold a thread. `requests` is borrowed.
std::unique_ptr<capture::StateReader> make_stack_reader(const capture::StackRequests& requests);

}  // namespace scorch::runtimes::python
