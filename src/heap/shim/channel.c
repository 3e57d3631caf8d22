// Writes messages to the memory shared with scorch. System calls are made directly, so that none is a point
// of cancellation or reaches a hook.

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "shim.h"

enum { UNBOUNDED_STACK_BYTES = 64 << 10, LARGEST_STACK_BYTES = 64 << 20, NOT_RECORDED = -1 };

static struct heap_shared* shared;
static uintptr_t main_stack_top;
// On a page that any kind of fork wipes. The child of a vfork shares its parent's heap, and so its id.
static int32_t* process_id;
static bool has_tried;

static struct heap_shared* map_shared(const char* value) {
  char path[64] = {0};
  const char* space = strchr(value, ' ');
  if (space == NULL || (size_t)(space - value) >= sizeof path) return NULL;
  __builtin_memcpy(path, value, (size_t)(space - value));
  // If scorch has gone, the path may by now be some other process's file.
  struct stat status;
  if (stat(path, &status) != 0 || status.st_ino != strtoull(space, NULL, 10) ||
      status.st_size != sizeof(struct heap_shared))
    return NULL;
  const long fd = syscall(SYS_openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC);
  if (fd < 0) return NULL;
  void* memory = (void*)syscall(SYS_mmap, NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0L);
  syscall(SYS_close, fd);
  if (memory == MAP_FAILED) return NULL;
  // It holds other processes' stacks.
  madvise(memory, sizeof *shared, MADV_DONTDUMP);
  return memory;
}

static void try_to_connect(void) {
  struct heap_shared* memory = NULL;
  // Not by getenv, which shells replace with their own.
  for (char** entry = environ; *entry != NULL && memory == NULL; ++entry) {
    if (strncmp(*entry, HEAP_VARIABLE "=", sizeof HEAP_VARIABLE) == 0)
      memory = map_shared(*entry + sizeof HEAP_VARIABLE);
  }
  if (memory == NULL) return;
  const size_t page = getauxval(AT_PAGESZ);
  process_id =
      (int32_t*)syscall(SYS_mmap, NULL, page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0L);
  if (process_id == MAP_FAILED || madvise(process_id, page, MADV_WIPEONFORK) != 0) return;
  main_stack_top = getauxval(AT_RANDOM);
  __atomic_store_n(&shared, memory, __ATOMIC_RELEASE);
}

static int32_t identify_process(void) {
  struct stat status;
  const bool is_elsewhere = stat("/proc/self/ns/pid", &status) == 0 && status.st_ino != shared->pid_namespace;
  return is_elsewhere ? NOT_RECORDED : (int32_t)syscall(SYS_getpid);
}

static bool is_recorded(void) {
  if (__atomic_load_n(&shared, __ATOMIC_ACQUIRE) == NULL || LOAD(shared->closed)) return false;
  if (LOAD(*process_id) == 0) STORE(*process_id, identify_process());
  if (this_thread.pid != LOAD(*process_id)) {
    this_thread.pid = LOAD(*process_id);
    this_thread.tid = (int32_t)syscall(SYS_gettid);
  }
  return this_thread.pid != NOT_RECORDED;
}

const struct heap_shared* connect_channel(void) {
  // The dynamic linker can allocate before there is an environment to look in.
  if (environ == NULL && !LOAD(has_tried)) return NULL;
  if (!LOAD(has_tried) && !__atomic_exchange_n(&has_tried, true, __ATOMIC_RELAXED)) try_to_connect();
  if (is_recorded()) return shared;
  this_thread.bytes_left = SIZE_MAX;
  return NULL;
}

// The C library keeps its record of a thread just above the thread's stack. A fiber's stack has no known end.
size_t stack_bytes_above(uintptr_t sp) {
  size_t bytes = main_stack_top - sp;
  if (bytes > LARGEST_STACK_BYTES) bytes = (uintptr_t)pthread_self() - sp;
  if (bytes > LARGEST_STACK_BYTES) return UNBOUNDED_STACK_BYTES;
  return bytes < HEAP_MOST_STACK_BYTES ? bytes : HEAP_MOST_STACK_BYTES;
}

static int32_t* interpreter_slot(void) { return &shared->interpreters[this_thread.pid % HEAP_PROCESS_SLOTS]; }

bool has_interpreter(void) { return LOAD(*interpreter_slot()) == this_thread.pid; }

void count_loss(void) { __atomic_add_fetch(&shared->lost, 1, __ATOMIC_RELAXED); }

// Lanes fill in order. A sample that is lost biases the figures, while a wider interval only blurs them.
size_t widening_for_backlog(void) {
  unsigned filled = 0;
  while (filled < HEAP_LANES &&
         LOAD(shared->lanes[filled].head) - LOAD(shared->lanes[filled].tail) > HEAP_LANE_BYTES / 4)
    ++filled;
  if (filled < HEAP_LANES / 2) return 1;
  STORE(shared->was_behind, 1);
  return (size_t)2 << (filled - HEAP_LANES / 2);
}

static size_t aligned(size_t bytes) { return (bytes + HEAP_ALIGNMENT - 1) / HEAP_ALIGNMENT * HEAP_ALIGNMENT; }

// Takes a lane with room for `bytes` in one piece at its head, and `spare` more. Null if there is none.
static struct heap_lane* take_lane(size_t bytes, size_t spare) {
  for (unsigned index = 0; index < HEAP_LANES; ++index) {
    struct heap_lane* lane = &shared->lanes[index];
    int32_t nobody = 0;
    if (!__atomic_compare_exchange_n(&lane->writer, &nobody, this_thread.tid, false, __ATOMIC_ACQUIRE,
                                     __ATOMIC_RELAXED))
      continue;
    const uint64_t head = LOAD(lane->head), used = head - __atomic_load_n(&lane->tail, __ATOMIC_ACQUIRE);
    const size_t to_end = HEAP_LANE_BYTES - head % HEAP_LANE_BYTES, skipped = to_end < bytes ? to_end : 0;
    if (used + skipped + bytes + spare <= HEAP_LANE_BYTES) {
      if (skipped == 0) return lane;
      *(uint32_t*)&shared->data[index][head % HEAP_LANE_BYTES] = HEAP_SKIP;
      __atomic_store_n(&lane->head, head + skipped, __ATOMIC_RELEASE);
      return lane;
    }
    __atomic_store_n(&lane->writer, 0, __ATOMIC_RELEASE);
  }
  count_loss();
  return NULL;
}

static struct heap_message* message_in(struct heap_lane* lane) {
  return (struct heap_message*)&shared->data[lane - shared->lanes][LOAD(lane->head) % HEAP_LANE_BYTES];
}

static int kernel_clock(clockid_t clock, struct timespec* time) {
  return (int)syscall(SYS_clock_gettime, clock, time);
}
static int (*read_clock)(clockid_t, struct timespec*) = kernel_clock;

// The C library's own is faster than the system call. The first of that name may be one that fakes the time.
void find_clock(void) {
  void* library = dlopen("libc.so.6", RTLD_LAZY | RTLD_NOLOAD);
  void* own = library != NULL ? dlsym(library, "clock_gettime") : NULL;
  if (own != NULL) read_clock = own;
}

uint64_t clock_ns(clockid_t clock) {
  struct timespec now = {0};
  read_clock(clock, &now);
  return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void publish(struct heap_lane* lane, struct heap_message message) {
  message.time_ns = clock_ns(CLOCK_MONOTONIC);
  message.pid = this_thread.pid;
  message.tid = this_thread.tid;
  *message_in(lane) = message;
  __atomic_store_n(&lane->head, LOAD(lane->head) + sizeof message + aligned(message.stack_bytes),
                   __ATOMIC_RELEASE);
  __atomic_store_n(&lane->writer, 0, __ATOMIC_RELEASE);
}

// An interpreter's frames are not on the stack, so scorch reads them while this thread waits. If it does not
// answer, the process stops asking until it is told to again.
static void wait_for_frames(struct heap_lane* lane) {
  const uint64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + 200000000;
  const struct timespec deadline = {(time_t)(deadline_ns / 1000000000), (long)(deadline_ns % 1000000000)};
  STORE(lane->writer_pid, this_thread.pid);
  __atomic_store_n(&lane->question, HEAP_ASKING, __ATOMIC_RELEASE);
  __atomic_add_fetch(&shared->questions, 1, __ATOMIC_RELEASE);
  syscall(SYS_futex, &shared->questions, FUTEX_WAKE, 1);
  while (syscall(SYS_futex, &lane->question, FUTEX_WAIT_BITSET, HEAP_ASKING, &deadline, NULL, ~0) != 0 &&
         errno == EINTR)
    continue;
  if (__atomic_exchange_n(&lane->question, HEAP_NOT_ASKING, __ATOMIC_ACQ_REL) != HEAP_ANSWERED)
    STORE(*interpreter_slot(), 0);
}

// The kernel stops at a page that cannot be read, where memcpy would crash. It is slower, so it copies only
// until the thread's own stack is known to be whole from that depth up.
static size_t copy_stack(void* buffer, uintptr_t sp, size_t bytes) {
  if (sp + bytes == this_thread.stack_top && sp >= this_thread.deepest_sp) {
    memcpy(buffer, (void*)sp, bytes);
    return bytes;
  }
  const struct iovec to = {buffer, bytes}, from = {(void*)sp, bytes};
  const long copied = syscall(SYS_process_vm_readv, this_thread.tid, &to, 1L, &from, 1L, 0L);
  if (copied == (long)bytes && (sp + bytes == main_stack_top || sp + bytes == (uintptr_t)pthread_self())) {
    this_thread.stack_top = sp + bytes;
    this_thread.deepest_sp = sp;
  }
  return copied > 0 ? (size_t)copied : 0;
}

bool send_allocation(uintptr_t address, size_t size, size_t interval, const struct caller* caller) {
  const size_t wanted = stack_bytes_above(caller->sp);
  // A lost release would show as a leak, so allocations leave room for releases.
  struct heap_lane* lane = take_lane(sizeof(struct heap_message) + aligned(wanted), HEAP_LANE_BYTES / 4);
  if (lane == NULL) return false;
  const size_t copied = copy_stack(message_in(lane) + 1, caller->sp, wanted);
  if (has_interpreter()) wait_for_frames(lane);
  publish(lane, (struct heap_message){.kind = HEAP_ALLOCATION,
                                      .stack_bytes = (uint32_t)copied,
                                      .address = address,
                                      .size = size,
                                      .interval = interval,
                                      .pc = caller->pc,
                                      .sp = caller->sp,
                                      .frame_pointer = caller->frame_pointer});
  return true;
}

static void send(struct heap_message message) {
  const int saved_errno = errno;
  struct heap_lane* lane = is_recorded() ? take_lane(sizeof message, 0) : NULL;
  if (lane != NULL) publish(lane, message);
  errno = saved_errno;
}

void send_hello(enum heap_greeting greeting) {
  send((struct heap_message){.kind = HEAP_HELLO, .address = greeting});
}

void send_release(uintptr_t address, size_t size) {
  send((struct heap_message){.kind = HEAP_RELEASE, .address = address, .size = size});
}
