// Work in proportion to its argument, spread over three functions.
#include <stdlib.h>

static volatile unsigned long result;

static inline __attribute__((always_inline)) void take(long steps) {
  unsigned long value = 1;
  for (long step = 0; step < steps; ++step) value = value * value + 1;
  result = value;
}

__attribute__((noinline)) void parse(long steps) { take(5 * steps); }
__attribute__((noinline)) void check(long steps) { take(3 * steps); }
__attribute__((noinline)) void emit(long steps) { take(2 * steps); }

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const long steps = atol(argv[1]);
  for (int round = 0; round < 100; ++round) {
    parse(steps);
    check(steps);
    emit(steps);
  }
  return 0;
}
