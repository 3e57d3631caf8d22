#pragma once

// What an interpreter keeps outside the stack, read at the instant of the sample.

#include "outbox.h"

// Runs in the sampled thread, whose ids and registers are in out->snapshot. Pieces of kind kRuntimePiece
// become Sample::runtime_state.
static __always_inline void send_runtime_state(void* context, struct Outbox* out, struct task_struct* task) {}
