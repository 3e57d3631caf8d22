// Usage: shapes main|thread|fiber dense|sparse KILOBYTES CPU_MS
#define _GNU_SOURCE
#include <alloca.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <ucontext.h>

#include "../../stacks/fixtures/spin.h"

static long now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000 + now.tv_nsec;
}

#define SPIN_UNTIL(end_ns)    \
  while (now_ns() < (end_ns)) \
    for (int i = 0; i < 200; ++i) STAY()

// Not arguments, which would leave a mark of the caller in every frame.
static void (*volatile bottom)(long);
static long turn_ns;
static int is_sparse, kilobytes;

// Each caller has its own leaf, so a stack under the wrong one can be told.
FRAME void leaf_a(long end_ns) { SPIN_UNTIL(end_ns); }
FRAME void leaf_b(long end_ns) { SPIN_UNTIL(end_ns); }

FRAME void descend(int left_kb) {
  const int frame_kb = is_sparse ? 32 : 1;
  char* frame = alloca((size_t)frame_kb * 1024);
  __asm__ volatile("" : : "r"(frame) : "memory");
  if (left_kb > frame_kb) {
    descend(left_kb - frame_kb);
  } else {
    bottom(now_ns() + turn_ns);
  }
  STAY();
}

FRAME void caller_a(void) {
  bottom = leaf_a;
  descend(kilobytes);
  STAY();
}

FRAME void caller_b(void) {
  bottom = leaf_b;
  descend(kilobytes);
  STAY();
}

// Each length of turn gets the same time.
FRAME void* take_turns(void* unused) {
  static const long kTurnsUs[] = {3, 30, 300, 3000, 20000};
  for (unsigned round = 0; !time_is_up; ++round) {
    turn_ns = kTurnsUs[round % 5] * 1000;
    for (const long end_ns = now_ns() + 40000000; now_ns() < end_ns;) {
      caller_a();
      caller_b();
    }
  }
  return unused;
}

FRAME void fiber_start(void) {
  take_turns(NULL);
  STAY();
}

static void run_fiber(void) {
  static ucontext_t scheduler, fiber;
  getcontext(&fiber);
  fiber.uc_stack.ss_size = (size_t)(kilobytes + 256) * 1024;
  fiber.uc_stack.ss_sp = malloc(fiber.uc_stack.ss_size);
  fiber.uc_link = &scheduler;
  makecontext(&fiber, fiber_start, 0);
  swapcontext(&scheduler, &fiber);
}

int main(int argc, char** argv) {
  run_for_ms(atol(argv[argc - 1]));
  is_sparse = !strcmp(argv[2], "sparse");
  kilobytes = atoi(argv[3]);
  pthread_t thread;
  if (!strcmp(argv[1], "main")) take_turns(NULL);
  if (!strcmp(argv[1], "fiber")) run_fiber();
  if (!strcmp(argv[1], "thread") && pthread_create(&thread, NULL, take_turns, NULL) == 0)
    pthread_join(thread, NULL);
  return 0;
}
