// Makes system calls that a tracer could break, and exits with 1 if any gives other than it does alone.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { kBlock = 1 << 20, kRounds = 40, kWaitMs = 200 };

static unsigned char block[kBlock];

static void expect(int holds, const char* what, long got) {
  if (holds) return;
  fprintf(stderr, "%s: got %ld, errno %d\n", what, got, errno);
  exit(1);
}

static void expect_block(const char* what, long got) { expect(got == kBlock, what, got); }

static long now_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

// A child sends us a signal that we ignore every few milliseconds, until it is killed.
static pid_t start_pestering(void) {
  const pid_t child = fork();
  while (child == 0 && usleep(3000) == 0) {
    if (getppid() == 1 || kill(getppid(), SIGWINCH) != 0) _exit(0);
  }
  return child;
}

static void end_child(pid_t child) {
  kill(child, SIGKILL);
  waitpid(child, NULL, 0);
}

static void read_endless_sources(void) {
  const int random = open("/dev/urandom", O_RDONLY);
  const struct iovec halves[] = {{block, kBlock / 2}, {block + kBlock / 2, kBlock / 2}};
  for (int i = 0; i < kRounds; ++i) {
    memset(block + kBlock - 16, 0, 16);
    expect_block("read", read(random, block, kBlock));
    expect(memcmp(block + kBlock - 16, (char[16]){0}, 16) != 0, "the end of the block", 0);
    expect_block("readv", readv(random, halves, 2));
    expect_block("getrandom", getrandom(block, kBlock, 0));
  }
}

static unsigned char byte_at(long position) { return (unsigned char)(position % kBlock % 251); }

static void check_stream(int fd, int is_socket, long total) {
  for (long position = 0; position < total;) {
    const long got = is_socket ? recv(fd, block, kBlock, MSG_WAITALL) : read(fd, block, 5000);
    expect(is_socket ? got == kBlock : got > 0, "receiving", got);
    for (long i = 0; i < got; ++i) expect(block[i] == byte_at(position + i), "the data", position + i);
    position += got;
  }
  expect(read(fd, block, 1) == 0, "the end of the data", 0);
}

static void write_to_stream(int is_socket) {
  int ends[2];
  expect((is_socket ? socketpair(AF_UNIX, SOCK_STREAM, 0, ends) : pipe(ends)) == 0, "opening", 0);
  const pid_t reader = fork();
  if (reader == 0) {
    close(ends[1]);
    check_stream(ends[0], is_socket, 2L * kRounds * kBlock);
    _exit(0);
  }
  close(ends[0]);
  for (long i = 0; i < kBlock; ++i) block[i] = byte_at(i);
  struct iovec parts[] = {{block, 1000}, {block + 1000, 0}, {block + 1000, kBlock - 1000}};
  const struct msghdr message = {.msg_iov = parts, .msg_iovlen = 3};
  for (int i = 0; i < kRounds; ++i) {
    expect_block("write", is_socket ? send(ends[1], block, kBlock, 0) : write(ends[1], block, kBlock));
    expect_block("writev", is_socket ? sendmsg(ends[1], &message, 0) : writev(ends[1], parts, 3));
  }
  close(ends[1]);
  int status = 0;
  waitpid(reader, &status, 0);
  expect(status == 0, "the reader", status);
}

static void expect_timeout(const char* what, long began_ms, long got, int error) {
  expect(error == 0 ? got == 0 : got == -1 && errno == error, what, got);
  expect(now_ms() - began_ms >= kWaitMs - 5, "the length of the wait", now_ms() - began_ms);
}

// If each signal started a wait afresh, none would ever end.
static void wait_for_timeouts(void) {
  struct epoll_event event;
  long began_ms = now_ms();
  expect_timeout("epoll_wait", began_ms, epoll_wait(epoll_create1(0), &event, 1, kWaitMs), 0);

  int ends[2];
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
  setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, kWaitMs * 1000}, sizeof(struct timeval));
  began_ms = now_ms();
  expect_timeout("recv", began_ms, recv(ends[0], block, 1, 0), EAGAIN);

  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGUSR1);
  began_ms = now_ms();
  expect_timeout("sigtimedwait", began_ms, sigtimedwait(&set, NULL, &(struct timespec){0, kWaitMs * 1000000}),
                 EAGAIN);
}

static void outlive_children(void) {
  const int poll = epoll_create1(0);
  struct epoll_event event;
  for (int i = 0; i < kRounds; ++i) {
    if (fork() == 0) _exit(usleep(2000));
    const long got = epoll_wait(poll, &event, 1, 8);
    expect(got == 0, "epoll_wait as a child ends", got);
    wait(NULL);
  }
}

static void on_alarm(int number) { (void)number; }

// A signal with a handler must still break a call.
static void be_interrupted(void) {
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL);
  ualarm(50000, 50000);
  struct epoll_event event;
  long got = epoll_wait(epoll_create1(0), &event, 1, -1);
  expect(got == -1 && errno == EINTR, "epoll_wait with a handler", got);
  int ends[2];
  expect(pipe(ends) == 0, "opening", 0);
  got = write(ends[1], block, kBlock);
  expect(got == fcntl(ends[1], F_GETPIPE_SZ), "write with a handler", got);
}

int main(int argc, char** argv) {
  const char* kind = argc > 1 ? argv[1] : "";
  const pid_t pest = strcmp(kind, "children") != 0 ? start_pestering() : 0;
  if (!strcmp(kind, "endless")) read_endless_sources();
  if (!strcmp(kind, "pipe")) write_to_stream(0);
  if (!strcmp(kind, "socket")) write_to_stream(1);
  if (!strcmp(kind, "timeouts")) wait_for_timeouts();
  if (!strcmp(kind, "children")) outlive_children();
  if (!strcmp(kind, "handlers")) be_interrupted();
  if (pest != 0) end_child(pest);
  puts(kind);
  return 0;
}
