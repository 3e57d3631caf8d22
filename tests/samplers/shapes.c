// Programs whose true profile is known. The arguments are the shape and its figures.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifdef __clang__
#define FRAME __attribute__((noinline))
#else
#define FRAME __attribute__((noipa))
#endif
#define STAY() __asm__ volatile("" ::: "memory")

static long read_ns(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * 1000000000 + now.tv_nsec;
}

#define SPIN_UNTIL(end_ns)                                         \
  for (const long end = (end_ns); read_ns(CLOCK_MONOTONIC) < end;) \
    for (int i = 0; i < 200; ++i) STAY()
#define WORK(rounds) \
  for (long i = 0; i < (rounds); ++i) STAY()

FRAME void just_woken(long rounds) { WORK(rounds); }
FRAME void later_on(long rounds) { WORK(rounds); }

// Wakes on a timer and works for about a third of the period: a quarter in one function, the rest in another.
static void timer_loop(long period_ns, long cpu_ms) {
  long fastest_ns = 1000000000;
  for (int i = 0; i < 5; ++i) {
    const long start_ns = read_ns(CLOCK_THREAD_CPUTIME_ID);
    WORK(1000000);
    const long took_ns = read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
    if (took_ns < fastest_ns) fastest_ns = took_ns;
  }
  const long rounds = period_ns / 12 * 1000000 / fastest_ns;
  for (long next_ns = read_ns(CLOCK_MONOTONIC); read_ns(CLOCK_THREAD_CPUTIME_ID) < cpu_ms * 1000000;) {
    just_woken(rounds);
    later_on(rounds);
    later_on(rounds);
    later_on(rounds);
    next_ns += period_ns;
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
                    &(struct timespec){next_ns / 1000000000, next_ns % 1000000000}, NULL);
  }
}

FRAME void first_tenth(long end_ns) { SPIN_UNTIL(end_ns); }
FRAME void next_three_tenths(long end_ns) { SPIN_UNTIL(end_ns); }
FRAME void last_six_tenths(long end_ns) { SPIN_UNTIL(end_ns); }

static void busy_loop(long period_ns, long cpu_ms) {
  for (long at = read_ns(CLOCK_MONOTONIC); read_ns(CLOCK_THREAD_CPUTIME_ID) < cpu_ms * 1000000;
       at += period_ns) {
    first_tenth(at + period_ns / 10);
    next_three_tenths(at + period_ns * 4 / 10);
    last_six_tenths(at + period_ns);
  }
}

static void run_plugin(const char* path) {
  void* plugin = dlopen(path, RTLD_NOW);
  if (plugin == NULL) exit(1);
  void (*entry)(long);
  *(void**)&entry = dlsym(plugin, "entry");
  entry(8000000);
  dlclose(plugin);
}

FRAME void use_apple(void) {
  run_plugin("./libapple.so");
  STAY();
}

FRAME void use_melon(void) {
  run_plugin("./libmelon.so");
  STAY();
}

// Two callers take turns above the same frames. Each has its own leaf, so a false stack can be told.
static long turn_ns, turns_cpu_ms;
static int is_sparse;
static __thread void (*volatile leaf)(void);

FRAME void leaf_a(void) { SPIN_UNTIL(read_ns(CLOCK_MONOTONIC) + turn_ns); }
FRAME void leaf_b(void) { SPIN_UNTIL(read_ns(CLOCK_MONOTONIC) + turn_ns); }

FRAME void sparse_frame(void) {
  char untouched[32 * 1024];
  __asm__ volatile("" : : "r"(untouched) : "memory");
  leaf();
  STAY();
}

FRAME void deep_frames(int left) {
  char kilobytes[5 * 1024];
  kilobytes[0] = kilobytes[sizeof kilobytes / 2] = 0;
  __asm__ volatile("" : : "r"(kilobytes) : "memory");
  if (left > 1) {
    deep_frames(left - 1);
  } else {
    leaf();
  }
  STAY();
}

#define TAKE_TURN(own_leaf)                     \
  leaf = own_leaf;                              \
  is_sparse ? sparse_frame() : deep_frames(30); \
  STAY()
FRAME void caller_a(void) { TAKE_TURN(leaf_a); }
FRAME void caller_b(void) { TAKE_TURN(leaf_b); }

FRAME void* take_turns(void* unused) {
  while (read_ns(CLOCK_THREAD_CPUTIME_ID) < turns_cpu_ms * 1000000) {
    for (long ns = 0; ns < 1000000; ns += 2 * turn_ns) {
      caller_a();
      caller_b();
    }
  }
  return unused;
}

int main(int argc, char** argv) {
  if (argc < 4) return 2;
  const long figure_ns = atol(argv[2]) * 1000, cpu_ms = atol(argv[3]);
  if (!strcmp(argv[1], "timer")) timer_loop(figure_ns, cpu_ms);
  if (!strcmp(argv[1], "busy")) busy_loop(figure_ns, cpu_ms);
  while (!strcmp(argv[1], "plugins") && read_ns(CLOCK_THREAD_CPUTIME_ID) < cpu_ms * 1000000) {
    use_apple();
    use_melon();
  }
  turn_ns = figure_ns;
  turns_cpu_ms = cpu_ms;
  is_sparse = !strcmp(argv[1], "sparse");
  if (is_sparse || !strcmp(argv[1], "deep")) take_turns(NULL);
  pthread_t thread;
  if (!strcmp(argv[1], "deep-thread") && pthread_create(&thread, NULL, take_turns, NULL) == 0)
    pthread_join(thread, NULL);
  return 0;
}
