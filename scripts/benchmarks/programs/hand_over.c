// Two threads that do a few microseconds of work each, then wake the other, as a server and its client do.
#include <pthread.h>
#include <unistd.h>

enum { kRounds = 100000, kWork = 4000 };

static int there[2], back[2];
static volatile unsigned long sink;

static void work(void) {
  for (int i = 0; i < kWork; ++i) sink = sink * 3 + 1;
}

static void* serve(void* unused) {
  char token = 0;
  while (read(there[0], &token, 1) == 1) {
    work();
    if (write(back[1], &token, 1) != 1) break;
  }
  return unused;
}

int main(void) {
  pthread_t server;
  char token = 0;
  if (pipe(there) != 0 || pipe(back) != 0 || pthread_create(&server, NULL, serve, NULL) != 0) return 1;
  for (int round = 0; round < kRounds; ++round) {
    work();
    if (write(there[1], &token, 1) != 1 || read(back[0], &token, 1) != 1) return 1;
  }
  return 0;
}
