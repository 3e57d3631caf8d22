#pragma once

// What the options mean for events that cover whole CPUs.

#include <array>

#include "messages.h"
#include "rings/rings.h"

namespace scorch::recorder::bpf {

// The tracking source, then those that are sampled, all with one kind of ring. Throws SamplerUnavailable.
SamplingPlan plan_cpus(const RecordOptions& options);
uint64_t wanted_ring_bytes(const RecordOptions& options, const SamplingPlan& plan);
Settings settings_for(const RecordOptions& options, const SamplingPlan& plan, const std::vector<Ring>& rings);
// The program's entries that run at the scheduler's tracepoints, and all that are needed.
std::vector<const char*> scheduler_entries(const RecordOptions& options);
std::vector<const char*> entries_for(const RecordOptions& options, const SamplingPlan& plan);

// Whether the program runs at each occurrence, and does the counting.
bool is_counted_by_program(const perf_event_attr& attr);
// What a clock's samples weigh.
uint64_t clock_period_ns(const perf_event_attr& attr);
// A clock is two timers, whose rates add up to its own. They stand in the golden ratio to it and to each
// other, so a loop that keeps step with the clock's rate, or with any round one, is sampled evenly all the
// way round.
std::array<uint64_t, 2> timer_periods_ns(uint64_t clock_period_ns);

}  // namespace scorch::recorder::bpf
