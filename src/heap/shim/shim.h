// The library that `record --heap` preloads. It runs inside any program, in any thread and before main, so it
// takes no lock, allocates nothing through the C library, and leaves errno as it was.
#pragma once

#include <malloc.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

#include "shared.h"

#define EXPORTED __attribute__((visibility("default")))
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELAXED)

// The function that called a hook. These are all that its unwinding rules normally need.
struct caller {
  uintptr_t pc;
  uintptr_t sp;
  uintptr_t frame_pointer;
};
#define THIS_CALLER                                                                          \
  ((struct caller){(uintptr_t)__builtin_return_address(0), (uintptr_t)__builtin_dwarf_cfa(), \
                   *(uintptr_t*)__builtin_frame_address(0)})

struct thread_state {
  size_t bytes_left;  // until the next point of the Poisson process; 0 before the first is drawn
  // Set while a hook waits for a function that may itself call a hook, as operator new calls malloc. The
  // inner one clears it and does the counting, so it is not left set when an exception is thrown.
  const struct caller* outer;
  size_t interval;  // the mean that `bytes_left` was drawn with
  uint64_t random;
  uintptr_t stack_top;
  uintptr_t deepest_sp;
  int32_t pid;
  int32_t tid;
};
extern __thread struct thread_state this_thread;

// sampling.c
void consider_sample(void* block, size_t size, const struct caller* caller, bool is_mapping);
void restart_sampling(void);

ALWAYS_INLINE bool passes_unsampled(size_t size) {
  if (__builtin_expect(size >= this_thread.bytes_left, 0)) return false;
  this_thread.bytes_left -= size;
  return true;
}

// live_set.c: the addresses of the sampled blocks that have not been freed.
enum { SMALL_FILTER_BITS = 15, LARGE_FILTER_BITS = 19 };
extern uint8_t small_filter[1 << SMALL_FILTER_BITS];
bool live_set_add(uintptr_t address);
bool live_set_take(uintptr_t address);

// Neighbouring blocks have neighbouring counters, so that few are needed in the cache.
ALWAYS_INLINE size_t filter_index(uintptr_t address, unsigned bits) {
  return ((address >> 4) + (address >> 12) * 0x9e3779b1) & ((1U << bits) - 1);
}

// channel.c
const struct heap_shared* connect_channel(void);  // null if there is no recording to write to
void find_clock(void);
uint64_t clock_ns(clockid_t clock);
size_t stack_bytes_above(uintptr_t sp);
size_t widening_for_backlog(void);
bool has_interpreter(void);
void send_hello(enum heap_greeting greeting);
bool send_allocation(uintptr_t address, size_t size, size_t interval, const struct caller* caller);
void send_release(uintptr_t address, size_t size);
void count_loss(void);

// Call it before the block is freed, since another thread may then be given the same address.
ALWAYS_INLINE void note_free(void* block) {
  const uintptr_t address = (uintptr_t)block;
  if (__builtin_expect(LOAD(small_filter[filter_index(address, SMALL_FILTER_BITS)]) != 0, 0) &&
      live_set_take(address))
    send_release(address, 0);
}

// For a hook whose CALL may reach another hook. It is the end of a function that returns a pointer.
#define COUNT_AND_RETURN(size, CALL)                                         \
  if (this_thread.outer != NULL) return CALL;                                \
  const struct caller caller = THIS_CALLER;                                  \
  this_thread.outer = &caller;                                               \
  void* const block = CALL;                                                  \
  if (this_thread.outer == NULL) return block;                               \
  this_thread.outer = NULL;                                                  \
  if (!passes_unsampled(size)) consider_sample(block, size, &caller, false); \
  return block

#define EACH_FUNCTION(DO) \
  DO(malloc)              \
  DO(free)                \
  DO(calloc)              \
  DO(realloc)             \
  DO(memalign) DO(aligned_alloc) DO(posix_memalign) DO(valloc) DO(pvalloc) DO(mmap) DO(munmap) DO(mremap)
#define DECLARE_FUNCTION(name) __typeof__(name)* name;  // NOLINT(bugprone-macro-parentheses)
extern struct next_functions { EACH_FUNCTION(DECLARE_FUNCTION) } next;
// The definition that ours hides. Another library's constructor can call a hook before ours has run.
#define NEXT(name) (__builtin_expect(next.name == NULL, 0) ? find_next_functions() : (void)0, next.name)

// malloc_hooks.c
void find_next_functions(void);
void* next_function(const char* name);  // null if there is none
struct code {
  uintptr_t start;
  size_t size;
  const char* library;
};
struct code code_around(void* function);
bool is_in_allocator(uintptr_t pc);
// new_hooks.c
void find_next_operators(void);
void look_for_standard_operators(void);
