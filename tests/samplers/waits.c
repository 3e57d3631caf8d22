// Waits whose kind, place and length are known. The argument is the scene.
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifdef __clang__
#define FRAME __attribute__((noinline))
#else
#define FRAME __attribute__((noipa))
#endif
#define STAY() __asm__ volatile("" ::: "memory")

static pthread_mutex_t left = PTHREAD_MUTEX_INITIALIZER, right = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both;
static int ends[2];

static double read_ms(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

// Prints "FUNCTION MILLISECONDS", the time that the calls really took off the CPU.
#define TIMED(function, ...)                                                                         \
  do {                                                                                               \
    const double before = read_ms(CLOCK_MONOTONIC) - read_ms(CLOCK_THREAD_CPUTIME_ID);               \
    function(__VA_ARGS__);                                                                           \
    printf(#function " %f\n", read_ms(CLOCK_MONOTONIC) - read_ms(CLOCK_THREAD_CPUTIME_ID) - before); \
  } while (0)
#define WAITER(name, call)    \
  FRAME void name(void) {     \
    if ((call) < 0) _exit(1); \
    STAY();                   \
  }

static char byte;
WAITER(take_nap, usleep(200000))
WAITER(brief_nap, usleep(300))
WAITER(longer_nap, usleep(900))
WAITER(take_left, pthread_mutex_lock(&left))
WAITER(take_right, pthread_mutex_lock(&right))
WAITER(read_pipe, read(ends[0], &byte, 1))
WAITER(read_socket, recv(ends[0], &byte, 1, 0))
WAITER(await_child, wait(NULL))

FRAME void* hold_left(void* unused) {
  pthread_mutex_lock(&left);
  pthread_barrier_wait(&both);
  usleep(200000);
  pthread_mutex_unlock(&left);
  return unused;
}

static void start_writer(void) {
  if (fork() != 0) return;
  usleep(200000);
  _exit(write(ends[1], "x", 1) != 1 || usleep(100000) != 0);
}

static void each_kind(void) {
  TIMED(take_nap);
  pthread_t holder;
  pthread_create(&holder, NULL, hold_left, NULL);
  pthread_barrier_wait(&both);
  TIMED(take_left);
  if (pipe(ends) != 0) _exit(1);
  start_writer();
  TIMED(read_pipe);
  TIMED(await_child);
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
  start_writer();
  TIMED(read_socket);
  TIMED(await_child);
}

FRAME void* left_then_right(void* unused) {
  take_left();
  pthread_barrier_wait(&both);
  take_right();
  return unused;
}

FRAME void deadlock(void) {
  pthread_t other;
  pthread_create(&other, NULL, left_then_right, NULL);
  take_right();
  pthread_barrier_wait(&both);
  close(creat("stuck", 0644));
  take_left();
  STAY();
}

FRAME void starve(void) {
  while (read_ms(CLOCK_THREAD_CPUTIME_ID) < 400) {
    for (int i = 0; i < 100000; ++i) STAY();
  }
}

FRAME void* compete(void* unused) {
  for (;;) STAY();
  return unused;
}

int main(int argc, char** argv) {
  const char* scene = argc > 1 ? argv[1] : "";
  pthread_barrier_init(&both, NULL, 2);
  if (!strcmp(scene, "kinds")) each_kind();
  if (!strcmp(scene, "deadlock")) deadlock();
  for (int i = 0; !strcmp(scene, "brief") && i < 2000; ++i) {
    TIMED(brief_nap);
    TIMED(longer_nap);
  }
  if (!strcmp(scene, "starved")) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    pthread_t rival;
    pthread_create(&rival, NULL, compete, NULL);
    TIMED(starve);
  }
  return 0;
}
