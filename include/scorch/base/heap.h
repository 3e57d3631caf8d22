#pragma once

namespace scorch {

// For a command that fills large tables and then exits: page faults would be a third of its time. Memory is
// then not given back, so this is not for a command that runs for long.
void prepare_heap_for_bulk_work();

}  // namespace scorch
