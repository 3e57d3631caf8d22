// Spends a tenth of a second of CPU time in main, outer_work, inner_work.

#include <time.h>

static volatile unsigned long sink;

__attribute__((noinline)) void inner_work(void) {
  // A local array gives even this leaf a frame of its own.
  volatile unsigned long kept[32];
  for (unsigned long i = 0; i < 1000000; ++i) kept[i % 32] = sink += i;
  sink = kept[0];
}

__attribute__((noinline)) void outer_work(void) {
  while (clock() < CLOCKS_PER_SEC / 10) inner_work();
}

int main(void) {
  outer_work();
  return 0;
}
