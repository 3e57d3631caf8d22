// Starts and joins threads one at a time, and writes the median microseconds that each took to the file
// named.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { THREADS = 1001 };

static void* do_nothing(void* unused) { return unused; }
static int compare(const void* a, const void* b) {
  return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

static double microseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

int main(int argc, char** argv) {
  static double taken[THREADS];
  for (int index = 0; index < THREADS; ++index) {
    const double start = microseconds();
    pthread_t thread;
    pthread_create(&thread, NULL, do_nothing, NULL);
    pthread_join(thread, NULL);
    taken[index] = microseconds() - start;
  }
  qsort(taken, THREADS, sizeof *taken, compare);
  FILE* out = argc > 1 ? fopen(argv[1], "w") : stdout;
  return out == NULL || fprintf(out, "%.1f\n", taken[THREADS / 2]) < 0;
}
