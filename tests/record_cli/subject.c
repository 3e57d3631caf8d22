// The program that the recording tests profile. Each mode uses a known amount of CPU time, however busy the
// machine is.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))

static volatile unsigned long sink;

static double clock_ms(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static double cpu_ms(void) { return clock_ms(CLOCK_THREAD_CPUTIME_ID); }

// `salt` keeps the compiler from folding the callers into one function.
static inline __attribute__((always_inline)) void burn_until(double end_ms, unsigned long salt) {
  while (cpu_ms() < end_ms) {
    for (int i = 0; i < 30000; ++i) sink = sink * salt + 1;
  }
}

KEEP void heavy(double ms) { burn_until(cpu_ms() + ms, 3); }
KEEP void light(double ms) { burn_until(cpu_ms() + ms, 5); }
KEEP void whole_life(double ms) { burn_until(ms, 7); }

KEEP void first_caller(double ms) {
  heavy(ms);
  ++sink;
}

KEEP void second_caller(double ms) {
  light(ms);
  ++sink;
}

KEEP void nap(double ms) {
  usleep((useconds_t)(ms * 1000));
  ++sink;
}

// Works to a timer: of each period, the first quarter is light and the rest heavy. The periods are of the
// time that it has spent on a CPU, which is also what a thread's sampling clock counts.
KEEP void keep_time(double period_ms, int periods) {
  const double start_ms = cpu_ms();
  for (int i = 0; i < periods; ++i) {
    light(start_ms + (i + 0.25) * period_ms - cpu_ms());
    heavy(start_ms + (i + 1) * period_ms - cpu_ms());
  }
  ++sink;
}

static void touch(const char* name) { close(open(name, O_WRONLY | O_CREAT, 0666)); }

static void await_file(const char* name) {
  while (access(name, F_OK) != 0) usleep(2000);
}

KEEP void read_zeros(double ms) {
  static char block[1 << 20];
  const int zeros = open("/dev/zero", O_RDONLY);
  while (cpu_ms() < ms) sink += (unsigned long)read(zeros, block, sizeof block);
}

KEEP void touch_pages(size_t pages) {
  const size_t page = (size_t)getpagesize();
  char* memory = mmap(NULL, pages * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise(memory, pages * page, MADV_NOHUGEPAGE);
  for (size_t i = 0; i < pages; ++i) {
    memory[i * page] = 1;
    if (i % 16 == 0) usleep(200);
  }
}

static void spawn(const char* self, int count, const char* life_ms) {
  for (int i = 0; i < count; ++i) {
    if (fork() == 0) _exit(execl(self, self, "live", life_ms, NULL));
    wait(NULL);
  }
}

static void flood(const char* self, double ms) {
  for (const double end_ms = clock_ms(CLOCK_MONOTONIC) + ms; clock_ms(CLOCK_MONOTONIC) < end_ms;)
    spawn(self, 1, "0");
}

static void take_short_naps(int count) {
  prctl(PR_SET_TIMERSLACK, 1);
  for (int i = 0; i < count; ++i) nap(0.03);
}

// Two processes that do little but wake each other.
static void ping_pong(double ms) {
  int there[2], back[2];
  char ball = 0;
  if (pipe(there) != 0 || pipe(back) != 0) exit(1);
  if (fork() == 0) {
    prctl(PR_SET_NAME, "partner");
    close(there[1]);
    while (read(there[0], &ball, 1) == 1 && write(back[1], &ball, 1) == 1) continue;
    _exit(0);
  }
  while (cpu_ms() < ms && write(there[1], &ball, 1) == 1 && read(back[0], &ball, 1) == 1) continue;
  close(there[1]);
  wait(NULL);
}

static pthread_barrier_t gate;
static double thread_ms;

static void* gated_worker(void* unused) {
  pthread_barrier_wait(&gate);
  heavy(thread_ms);
  return unused;
}

// Starts the threads `gap_us` apart, making the file "ready" after `early` of them. They work once "go"
// exists.
static void run_threads(int count, int early, int gap_us) {
  pthread_t* threads = calloc((size_t)count, sizeof *threads);
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 1 << 18);
  pthread_barrier_init(&gate, NULL, (unsigned)count + 1);
  for (int i = 0; i < count; ++i) {
    pthread_create(&threads[i], &small, gated_worker, NULL);
    if (i + 1 == early) touch("ready");
    if (i >= early) usleep((useconds_t)gap_us);
  }
  await_file("go");
  pthread_barrier_wait(&gate);
  for (int i = 0; i < count; ++i) pthread_join(threads[i], NULL);
  free(threads);
}

// Runs generated code, which it describes in the file "jit.map".
static void run_generated_code(double ms) {
#if defined(__x86_64__)
  static const unsigned char kCountDown[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
#else
  static const unsigned kCountDown[] = {0xf1000400, 0x54ffffe1, 0xd65f03c0};
#endif
  char* code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(code, kCountDown, sizeof kCountDown);
  __builtin___clear_cache(code, code + sizeof kCountDown);
  dprintf(open("jit.map", O_WRONLY | O_CREAT | O_TRUNC, 0644), "%lx 1000 count_down\n", (unsigned long)code);
  while (cpu_ms() < ms) ((void (*)(long))code)(100000);
}

static void count_signal(int number) { sink = (unsigned long)number; }

// Fails unless a signal reaches its handler, and no wait ends with an EINTR that no signal explains.
static int check_transparency(void) {
  signal(SIGUSR1, count_signal);
  raise(SIGUSR1);
  if (sink != SIGUSR1) return 1;
  const int poll = epoll_create1(0);
  struct epoll_event event;
  for (int i = 0; i < 300; ++i) {
    for (int spin = 0; spin < 1000; ++spin) epoll_wait(poll, &event, 1, 0);
    if (epoll_wait(poll, &event, 1, 1) != 0) return 2;
  }
  return 0;
}

// Runs a command under a filter that refuses as a container's does.
static int exec_refusing(unsigned first_call, unsigned second_call, char** command) {
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, first_call, 2, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, second_call, 1, 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
  };
  struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0)
    execvp(command[0], command);
  perror(command[0]);
  return 99;
}

// The arguments are steps, taken in order: "heavy 100 nap 50 touch ready".
int main(int argc, char** argv) {
  for (char** step = argv + 1; step < argv + argc; step += 2) {
    const char* name = step[0];
    const double number = step[1] != NULL ? atof(step[1]) : 0;
    if (!strcmp(name, "heavy")) first_caller(number);
    if (!strcmp(name, "light")) second_caller(number);
    if (!strcmp(name, "live")) whole_life(number);
    if (!strcmp(name, "nap")) nap(number);
    if (!strcmp(name, "keep-time")) keep_time(10, (int)number);
    if (!strcmp(name, "zeros")) read_zeros(number);
    if (!strcmp(name, "pages")) touch_pages((size_t)number);
    if (!strcmp(name, "spawn")) spawn(argv[0], (int)number, "3");
    if (!strcmp(name, "flood")) flood(argv[0], number);
    if (!strcmp(name, "short-naps")) take_short_naps((int)number);
    if (!strcmp(name, "ping-pong")) ping_pong(number);
    if (!strcmp(name, "jit")) run_generated_code(number);
    if (!strcmp(name, "thread-ms")) thread_ms = number;
    if (!strcmp(name, "threads")) run_threads((int)number, (int)number, 0);
    if (!strcmp(name, "late-threads")) run_threads((int)number, (int)number / 2, 300);
    if (!strcmp(name, "touch")) touch(step[1]);
    if (!strcmp(name, "await")) await_file(step[1]);
    if (!strcmp(name, "unlink")) unlink(step[1]);
    if (!strcmp(name, "raise")) raise((int)number);
    if (!strcmp(name, "tell-parent")) kill(getppid(), (int)number);
    if (!strcmp(name, "exit")) return (int)number;
    if (!strcmp(name, "transparent")) return check_transparency();
    if (!strcmp(name, "no-perf")) return exec_refusing(SYS_perf_event_open, SYS_perf_event_open, step + 1);
    if (!strcmp(name, "no-perf-or-ptrace")) return exec_refusing(SYS_perf_event_open, SYS_ptrace, step + 1);
  }
  return 0;
}
