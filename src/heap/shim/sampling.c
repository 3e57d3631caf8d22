// Chooses allocations by a Poisson process over their bytes: a block is sampled if a point falls in it.
//
// One interval cannot suit both a program that allocates a few megabytes and one that allocates gigabytes a
// second, nor both the busy places of a program and its slow leak. So points are drawn closely, and then
// thinned: the more the process has allocated lately, and the more this place has ever allocated, the fewer
// are kept. Each sample carries the interval that resulted. That depends only on the past and on the block's
// size, so the estimates stay unbiased.

#include <errno.h>
#include <time.h>

#include "shim.h"

static const float kClosestInterval = 4096;
static const float kMemoryNs = 1e9F;      // how long "lately" is
static const float kMostPoints = 200e3F;  // lately; each costs some tens of nanoseconds
static const float kBudgetNs = 10e6F;     // for samples, lately
static const float kSampleNs = 500;       // what a sample costs before its stack is copied,
static const float kNsPerStackByte = 0.25F;
static const float kInterpreterNs = 25e3F;  // and to wait while an interpreter's frames are read

enum { PLACE_BITS = 12 };

__thread struct thread_state this_thread;

// Threads race on these, which only changes the next interval a little.
static volatile float place_units[1 << PLACE_BITS];  // bytes, in units of the closest interval
static volatile float recent_bytes;
static volatile float recent_demand_ns;
static volatile uint64_t aged_ns;

// SplitMix64.
static uint64_t random_bits(void) {
  uint64_t bits = this_thread.random += 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

static double random_share(void) { return (double)(random_bits() >> 11) * 0x1p-53; }

// Minus the logarithm of a uniform number, to six digits. libm is not loaded into a program that lacks it.
static double random_exponential(void) {
  const uint64_t bits = random_bits() | 1;
  const int zeros = __builtin_clzll(bits);
  const double fraction = (double)(bits << zeros >> 11) * 0x1p-53;  // from a half to 1
  const double z = (1 - fraction) / (1 + fraction), z2 = z * z;
  return zeros * 0.6931471805599453 + 2 * z * (1 + z2 * (1. / 3 + z2 * (1. / 5 + z2 * (1. / 7 + z2 / 9))));
}

static float larger(float a, float b) { return a > b ? a : b; }

static void draw_next_point(uint64_t fixed_interval) {
  this_thread.interval =
      fixed_interval != 0 ? fixed_interval : (size_t)larger(kClosestInterval, recent_bytes / kMostPoints);
  this_thread.bytes_left = (size_t)(random_exponential() * (double)this_thread.interval) + 1;
}

static void age_recent_figures(void) {
  const uint64_t now_ns = clock_ns(CLOCK_MONOTONIC_COARSE), before_ns = aged_ns;
  if (now_ns <= before_ns) return;
  aged_ns = now_ns;
  const float kept = kMemoryNs / (kMemoryNs + (float)(now_ns - before_ns));
  recent_bytes *= kept;
  recent_demand_ns *= kept;
}

// Samples are shared among places by the square root of their bytes, which favours the small ones without
// starving the large. A place is a call at one depth of the stack.
static size_t thinned_interval(size_t size, const struct caller* caller) {
  const size_t depth = stack_bytes_above(caller->sp);
  const float bytes = larger((float)size, (float)this_thread.interval), units = bytes / kClosestInterval;
  volatile float* place =
      &place_units[(caller->pc + (depth << 24)) * 0x9e3779b97f4a7c15 >> (64 - PLACE_BITS)];
  const float root = __builtin_sqrtf(*place += units);
  const float cost_ns = kSampleNs + kNsPerStackByte * (float)depth + (has_interpreter() ? kInterpreterNs : 0);
  age_recent_figures();
  recent_bytes += bytes;
  const float demand_ns = recent_demand_ns += cost_ns * units / root;
  const size_t thinned = (size_t)(kClosestInterval * root * demand_ns / kBudgetNs);
  return thinned > this_thread.interval ? thinned : this_thread.interval;
}

// The point that fell in the block may be kept, or else a kept one may fall in the rest of it.
static bool survives(size_t size, size_t interval) {
  return random_share() * (double)interval <= (double)this_thread.interval ||
         random_exponential() * (double)interval < (double)(size - this_thread.bytes_left);
}

static void sample_if_chosen(uintptr_t address, size_t size, const struct caller* caller, bool is_mapping) {
  const struct heap_shared* shared = connect_channel();
  if (shared == NULL) return;
  const uint64_t fixed_interval = shared->fixed_interval;
  if (this_thread.bytes_left == 0) {
    this_thread.random = clock_ns(CLOCK_MONOTONIC) ^ (uintptr_t)&this_thread << 20;
    draw_next_point(fixed_interval);
    if (passes_unsampled(size)) return;
  }
  const size_t interval =
      (fixed_interval != 0 ? fixed_interval : thinned_interval(size, caller)) * widening_for_backlog();
  const bool chosen = survives(size, interval);
  draw_next_point(fixed_interval);
  if (!chosen) return;
  // A mapping is released by its range, and not through the set.
  if (!is_mapping && !live_set_add(address)) return count_loss();
  if (!send_allocation(address, size, interval, caller) && !is_mapping) live_set_take(address);
}

void consider_sample(void* block, size_t size, const struct caller* caller, bool is_mapping) {
  if (block == NULL) return;
  const int saved_errno = errno;
  sample_if_chosen((uintptr_t)block, size, caller, is_mapping);
  errno = saved_errno;
}

// A forked child must not repeat its parent's choices.
void restart_sampling(void) { this_thread.bytes_left = 0; }
