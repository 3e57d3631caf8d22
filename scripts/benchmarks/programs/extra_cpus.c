// Preloaded into a profiler, makes it see the CPUs listed in the file $CPU_LIST, as online and in its cgroup.
// Events for CPUs above 0 are opened on CPU 1, so the program under test should keep to CPU 0.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

__attribute__((constructor)) static void spare_the_program(void) { unsetenv("LD_PRELOAD"); }

static const char* redirected(const char* path) {
  static const char* const kLists[] = {"/cpu/online", "/cpu/possible", "/cpu/present", "/cpuset."};
  for (size_t index = 0; index < sizeof kLists / sizeof *kLists; ++index) {
    if (strstr(path, kLists[index]) != NULL) return getenv("CPU_LIST");
  }
  return path;
}

int open(const char* path, int flags, int mode) {
  return ((int (*)(const char*, int, ...))dlsym(RTLD_NEXT, "open"))(redirected(path), flags, mode);
}
int open64(const char* path, int flags, int mode) __attribute__((alias("open")));

FILE* fopen(const char* path, const char* mode) {
  return ((FILE * (*)(const char*, const char*)) dlsym(RTLD_NEXT, "fopen"))(redirected(path), mode);
}
FILE* fopen64(const char* path, const char* mode) __attribute__((alias("fopen")));

long syscall(long number, long a, long b, long cpu, long d, long e, long f) {
  if (number == SYS_perf_event_open && (int)cpu > 0) cpu = 1;
  return ((long (*)(long, ...))dlsym(RTLD_NEXT, "syscall"))(number, a, b, cpu, d, e, f);
}
