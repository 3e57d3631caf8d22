// Waits of known kinds. Usage: waits SCENE. Each function that waits prints its name and the nanoseconds that
// it spent off the CPU, by its own clocks.
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "../../stacks/fixtures/spin.h"

enum { kRounds = 10, kPauseUs = 10000 };

static long clock_ns(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * 1000000000 + now.tv_nsec;
}

static long off_cpu_ns(void) { return clock_ns(CLOCK_MONOTONIC) - clock_ns(CLOCK_THREAD_CPUTIME_ID); }

#define TIMED(statement)               \
  const long before_ns = off_cpu_ns(); \
  statement;                           \
  printf("%s %ld\n", __func__, off_cpu_ns() - before_ns)

static void require(int holds) {
  if (!holds) abort();
}

static void burn(long cpu_ns) {
  for (const long end_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) + cpu_ns;
       clock_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns;)
    for (int i = 0; i < 2000; ++i) STAY();
}

static pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER, second = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t together;
static int has_news, ends[2], back[2];

FRAME void hold_lock(void) {
  pthread_mutex_lock(&first);
  pthread_barrier_wait(&together);
  usleep(kPauseUs);
  pthread_mutex_unlock(&first);
  pthread_barrier_wait(&together);
  STAY();
}
FRAME void take_lock(void) { TIMED(pthread_mutex_lock(&first)); }
static void want_lock(void) {
  pthread_barrier_wait(&together);
  take_lock();
  pthread_mutex_unlock(&first);
  pthread_barrier_wait(&together);
}

FRAME void announce(void) {
  usleep(kPauseUs);
  pthread_mutex_lock(&first);
  ++has_news;
  pthread_mutex_unlock(&first);
  pthread_cond_signal(&changed);
  STAY();
}
FRAME void await_news(void) {
  pthread_mutex_lock(&first);
  TIMED(while (has_news == 0) pthread_cond_wait(&changed, &first));
  --has_news;
  pthread_mutex_unlock(&first);
}

FRAME void send_byte(void) {
  usleep(kPauseUs);
  require(write(ends[1], "", 1) == 1);
}
FRAME void read_byte(void) {
  char byte = 0;
  TIMED(require(read(ends[0], &byte, 1) == 1));
}

FRAME void doze(void) { TIMED(usleep(kPauseUs)); }
FRAME void keep_busy(void) {
  burn(kPauseUs * 1000);
  STAY();
}
FRAME void starve(void) { TIMED(burn(kPauseUs * 1000)); }
static void rest(void) {}

FRAME void flush_file(int file) { TIMED(fsync(file)); }
// A fast disk needs many flushes before a sampler that polls has seen enough of them.
static void save(void) {
  static char block[8 << 20];
  const int file = open("saved", O_WRONLY | O_CREAT, 0600);
  for (const long end_ns = off_cpu_ns() + 4000L * kPauseUs; off_cpu_ns() < end_ns;) {
    require(pwrite(file, block, sizeof block, 0) == sizeof block);
    const long before_ns = off_cpu_ns();
    flush_file(file);
    if (off_cpu_ns() - before_ns < 100000) break;  // a file in memory
  }
  close(file);
}

FRAME void reap(void) { TIMED(wait(NULL)); }
static void run_child(void) {
  if (fork() == 0) _exit(usleep(kPauseUs));
  reap();
}

FRAME void cross(pthread_mutex_t* own, pthread_mutex_t* other) {
  pthread_mutex_lock(own);
  pthread_barrier_wait(&together);
  pthread_mutex_lock(other);
  STAY();
}
FRAME void lock_forwards(void) {
  cross(&first, &second);
  STAY();
}
FRAME void lock_backwards(void) {
  cross(&second, &first);
  STAY();
}

// Far more waits than can each have a stack, of two lengths, and a long one now and then.
enum { kExchanges = 3000 };
static long brief_ns, longer_ns;
static void ask(char microseconds) {
  require(write(ends[1], &microseconds, 1) == 1 && read(back[0], &microseconds, 1) == 1);
}
FRAME void ask_briefly(void) {
  ask(5);
  STAY();
}
FRAME void ask_at_length(void) {
  ask(30);
  STAY();
}
FRAME void rare_nap(void) {
  usleep(11000);
  STAY();
}
static void chatter(void) {
  for (int i = 0; i < kExchanges; ++i) {
    const long start_ns = off_cpu_ns();
    ask_briefly();
    const long middle_ns = off_cpu_ns();
    ask_at_length();
    brief_ns += middle_ns - start_ns;
    longer_ns += off_cpu_ns() - middle_ns;
  }
  rare_nap();
  printf("ask_briefly %ld\nask_at_length %ld\n", brief_ns, longer_ns);
  brief_ns = longer_ns = 0;
}
FRAME void answer(void) {
  char microseconds = 0;
  for (int i = 0; i < 2 * kExchanges; ++i) {
    require(read(ends[0], &microseconds, 1) == 1);
    burn(microseconds * 1000L);
    require(write(back[1], &microseconds, 1) == 1);
  }
}

static const struct Scene {
  const char* name;
  void (*waiter)(void);
  void (*other)(void);
} kScenes[] = {
    {"mutex", want_lock, hold_lock},
    {"condition", await_news, announce},
    {"pipe", read_byte, send_byte},
    {"socket", read_byte, send_byte},
    {"sleep", doze, keep_busy},
    {"fsync", save, rest},
    {"child", run_child, rest},
    {"starved", starve, keep_busy},
    {"deadlock", lock_forwards, lock_backwards},
    {"chatter", chatter, answer},
};

struct Life {
  void (*step)(void);
  pid_t tid;
  long length_ns;
};

// It prints nothing, or the waiter could also wait for the lock on standard output.
static void* repeat(void* argument) {
  struct Life* life = argument;
  const long start_ns = clock_ns(CLOCK_MONOTONIC);
  for (int round = 0; round < kRounds; ++round) life->step();
  life->tid = gettid();
  life->length_ns = clock_ns(CLOCK_MONOTONIC) - start_ns;
  return NULL;
}

int main(int argc, char** argv) {
  const struct Scene* scene = kScenes;
  while (strcmp(scene->name, argv[argc - 1]) != 0) ++scene;
  cpu_set_t one_cpu;
  CPU_ZERO(&one_cpu);
  CPU_SET(sched_getcpu(), &one_cpu);
  sched_setaffinity(0, sizeof one_cpu, &one_cpu);
  require(pipe(back) == 0);
  require((strcmp(scene->name, "socket") == 0 ? socketpair(AF_UNIX, SOCK_STREAM, 0, ends) : pipe(ends)) == 0);
  pthread_barrier_init(&together, NULL, 2);

  struct Life lives[2] = {{scene->waiter}, {scene->other}};
  pthread_t threads[2];
  for (int i = 0; i < 2; ++i) pthread_create(&threads[i], NULL, repeat, &lives[i]);
  for (int i = 0; i < 2; ++i) pthread_join(threads[i], NULL);
  for (int i = 0; i < 2; ++i) printf("%d %ld\n", lives[i].tid, lives[i].length_ns);
  return 0;
}
