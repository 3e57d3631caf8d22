// Spends the given milliseconds of CPU time in `varying`, then in `steady`.
#include <stdlib.h>
#include <time.h>

static volatile unsigned long sink;

static double cpu_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

// The loop is one line, so a sample that lands an instruction late is still on it.
static inline __attribute__((always_inline)) unsigned long divide(unsigned long value) {
  for (unsigned long i = 1; i < 100000; ++i) value = ~value / i;  // the inlined line
  return value;
}

__attribute__((noinline)) void varying(double until_ms) {
  while (cpu_ms() < until_ms) {
    sink = divide(sink);  // the hot line
  }
}

__attribute__((noinline)) void steady(double until_ms) {
  while (cpu_ms() < until_ms) {
    for (int i = 0; i < 100000; ++i) sink = sink + 1;
  }
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  varying(atof(argv[1]));
  steady(atof(argv[1]) + atof(argv[2]));
  return 0;
}
