// Two threads serve requests. Now and then a third rebuilds their index, and holds their lock while it does.

#include <pthread.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

static pthread_mutex_t index_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_done;

static inline __attribute__((always_inline)) void burn(long microseconds) {
  struct timespec start, now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
  do {
    for (volatile int turn = 0; turn < 50000; ++turn) {
    }
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  } while ((now.tv_sec - start.tv_sec) * 1000000 + (now.tv_nsec - start.tv_nsec) / 1000 < microseconds);
}

__attribute__((noinline)) void parse_request(void) { burn(2000); }
__attribute__((noinline)) void render_reply(void) { burn(1000); }
__attribute__((noinline)) void rebuild_index(void) { burn(200000); }

__attribute__((noinline)) void* serve(void* name) {
  pthread_setname_np(pthread_self(), name);
  while (!is_done) {
    parse_request();
    pthread_mutex_lock(&index_lock);
    pthread_mutex_unlock(&index_lock);
    render_reply();
    usleep(2000);
  }
  return NULL;
}

__attribute__((noinline)) void* maintain(void* name) {
  pthread_setname_np(pthread_self(), name);
  for (int round = 0; round < 3; ++round) {
    usleep(600000);
    pthread_mutex_lock(&index_lock);
    rebuild_index();
    pthread_mutex_unlock(&index_lock);
  }
  is_done = 1;
  return NULL;
}

int main(void) {
  pthread_t threads[3];
  pthread_create(&threads[0], NULL, serve, "worker-1");
  pthread_create(&threads[1], NULL, serve, "worker-2");
  pthread_create(&threads[2], NULL, maintain, "janitor");
  for (int index = 0; index < 3; ++index) pthread_join(threads[index], NULL);
}
