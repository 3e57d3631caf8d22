// Usage: subject MODE N. Spends about N million instructions in the way that the mode names.

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define FUNCTION __attribute__((noipa)) static void
// Code after a call keeps it from becoming a jump.
#define KEEP_FRAME() __asm__ volatile("")

static long instructions;
static volatile sig_atomic_t handled;

// It has no frame, so on aarch64 its return address is only in a register.
FUNCTION leaf(long turns) {
#ifdef __aarch64__
  __asm__ volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(turns) : : "cc");
#else
  __asm__ volatile("1: dec %0; jnz 1b" : "+r"(turns) : : "cc");
#endif
}

FUNCTION outer(void) {
  leaf(instructions / 2);
  KEEP_FRAME();
}

FUNCTION handler(int number) {
  outer();
  handled = number;
}

FUNCTION interrupt(void) {
  raise(SIGALRM);
  KEEP_FRAME();
}

FUNCTION await(void) {
  while (!handled) {
  }
}

FUNCTION read_clock(void) {
  struct timespec now;
  for (long i = 0; i < instructions / 100; ++i) clock_gettime(CLOCK_MONOTONIC, &now);
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const char* mode = argv[1];
  instructions = atol(argv[2]) * 1000000;
  signal(SIGALRM, handler);
  if (strcmp(mode, "signal") == 0) {
    interrupt();
  } else if (strcmp(mode, "alarm") == 0) {
    ualarm(2000, 0);
    await();
  } else if (strcmp(mode, "clock") == 0) {
    read_clock();
  } else if (strcmp(mode, "calls") == 0) {
    for (long i = 0; i < instructions / 1000; ++i) getppid();
  } else {
    outer();
  }
  return 0;
}
