#include "wait_kinds.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

namespace scorch::recorder {
namespace {

// Newer than some headers. Calls of that age have one number on every architecture.
constexpr int64_t kFutexWait = 455;

WaitKind kind_of_file(mode_t mode) {
  if (S_ISSOCK(mode)) return WaitKind::Network;
  if (S_ISFIFO(mode)) return WaitKind::Pipe;
  return S_ISREG(mode) || S_ISDIR(mode) || S_ISBLK(mode) ? WaitKind::Disk : WaitKind::Other;
}

WaitKind kind_of_call(const BlockedCall& call) {
  switch (call.number) {
    case SYS_futex:
    case SYS_futex_waitv:
    case kFutexWait:
    case SYS_semop:
    case SYS_semtimedop:
    case SYS_flock:
      return WaitKind::Lock;
    case SYS_fcntl:
      return call.second_argument == F_SETLKW || call.second_argument == F_OFD_SETLKW ? WaitKind::Lock
                                                                                      : WaitKind::Other;
#ifdef __x86_64__
    case SYS_pause:
#endif
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_rt_sigsuspend:
    case SYS_rt_sigtimedwait:
      return WaitKind::Sleep;
      // With no descriptors to watch, these two are ways to sleep.
#ifdef __x86_64__
    case SYS_select:
#endif
    case SYS_pselect6:
      return static_cast<int>(call.first_argument) == 0 ? WaitKind::Sleep : WaitKind::Poll;
#ifdef __x86_64__
    case SYS_poll:
#endif
    case SYS_ppoll:
      return static_cast<int>(call.second_argument) == 0 ? WaitKind::Sleep : WaitKind::Poll;
#ifdef __x86_64__
    case SYS_epoll_wait:
#endif
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
    case SYS_io_uring_enter:
      return WaitKind::Poll;
#ifdef __x86_64__
    case SYS_vfork:
#endif
    case SYS_clone:
    case SYS_clone3:
    case SYS_wait4:
    case SYS_waitid:
      return WaitKind::Child;
    case SYS_accept:
    case SYS_accept4:
    case SYS_connect:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_recvmmsg:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendmmsg:
      return WaitKind::Network;
#ifdef __x86_64__
    case SYS_open:
    case SYS_stat:
    case SYS_lstat:
    case SYS_mkdir:
    case SYS_rmdir:
    case SYS_rename:
    case SYS_unlink:
#endif
    case SYS_openat:
    case SYS_newfstatat:
    case SYS_statx:
    case SYS_mkdirat:
    case SYS_renameat:
    case SYS_renameat2:
    case SYS_unlinkat:
    case SYS_truncate:
    case SYS_ftruncate:
    case SYS_fallocate:
    case SYS_getdents64:
    case SYS_copy_file_range:
    case SYS_fsync:
    case SYS_fdatasync:
    case SYS_msync:
    case SYS_sync:
    case SYS_syncfs:
    case SYS_sync_file_range:
    case SYS_io_getevents:
    case SYS_io_pgetevents:
      return WaitKind::Disk;
    case SYS_read:
    case SYS_readv:
    case SYS_pread64:
    case SYS_preadv:
    case SYS_preadv2:
    case SYS_write:
    case SYS_writev:
    case SYS_pwrite64:
    case SYS_pwritev:
    case SYS_pwritev2:
    case SYS_sendfile:
    case SYS_splice:
    case SYS_vmsplice:
    case SYS_tee:
      return kind_of_file(call.file_mode);
    default:
      return WaitKind::Other;
  }
}

}  // namespace

WaitKind wait_kind(const BlockedCall& call) {
  const WaitKind kind = kind_of_call(call);
  // io_uring counts as iowait whatever it waits for.
  return call.waits_for_device && kind != WaitKind::Poll ? WaitKind::Disk : kind;
}

}  // namespace scorch::recorder
