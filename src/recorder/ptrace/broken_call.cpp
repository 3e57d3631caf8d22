#include "broken_call.h"

#if defined(__x86_64__)

#include <linux/major.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>

#include <climits>

#include "hold/stack_copier.h"
#include "scorch/base/clock.h"
#include "scorch/base/format.h"
#include "scorch/base/unique_fd.h"

namespace scorch::recorder {
namespace {

constexpr uint64_t kMostBytesInACall = 0x7ffff000;

template <class T>
std::optional<T> read_argument(pid_t tid, uint64_t address) {
  T value{};
  if (read_thread_memory(tid, address, std::as_writable_bytes(std::span{&value, 1})).size() != sizeof value)
    return std::nullopt;
  return value;
}

struct stat status_of(capture::Task task, uint64_t fd) {
  struct stat status {};
  ::stat(formatted("/proc/{}/fd/{}", task.tid, static_cast<int>(fd)).c_str(), &status);
  return status;
}

// Such as /dev/urandom and /dev/zero, which always have more.
bool is_endless(const struct stat& status) {
  constexpr unsigned kKernelLog = 11;
  return S_ISCHR(status.st_mode) && major(status.st_rdev) == MEM_MAJOR && minor(status.st_rdev) != kKernelLog;
}

// Only a fatal signal ends a write to a file early.
bool is_stream(const struct stat& status) {
  return S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode) || S_ISCHR(status.st_mode);
}

int socket_option(capture::Task task, uint64_t fd, int name, auto& value) {
  const UniqueFd process{static_cast<int>(::syscall(SYS_pidfd_open, task.pid, 0))};
  const UniqueFd socket{static_cast<int>(::syscall(SYS_pidfd_getfd, process.get(), fd, 0))};
  socklen_t size = sizeof value;
  return ::getsockopt(socket.get(), SOL_SOCKET, name, &value, &size);
}

// Datagrams are short because they are.
bool waits_for_all(capture::Task task, uint64_t fd, uint64_t flags) {
  int type = 0;
  return (flags & (MSG_WAITALL | MSG_PEEK | MSG_OOB)) == MSG_WAITALL &&
         socket_option(task, fd, SO_TYPE, type) == 0 && type == SOCK_STREAM;
}

std::optional<iovec> rest_of_buffer(uint64_t address, uint64_t size, uint64_t done) {
  if (done >= size) return std::nullopt;
  return iovec{reinterpret_cast<void*>(address + done), size - done};
}

std::optional<iovec> rest_of_vector(pid_t tid, uint64_t address, uint64_t count, uint64_t done) {
  std::vector<iovec> parts(std::min<uint64_t>(count, IOV_MAX));
  read_thread_memory(tid, address, std::as_writable_bytes(std::span{parts}));
  for (const iovec& part : parts) {
    if (done < part.iov_len)
      return rest_of_buffer(reinterpret_cast<uint64_t>(part.iov_base), part.iov_len, done);
    done -= part.iov_len;
  }
  return std::nullopt;
}

std::optional<iovec> rest_of_message(pid_t tid, uint64_t address, uint64_t done) {
  const msghdr message = read_argument<msghdr>(tid, address).value_or(msghdr{});
  return rest_of_vector(tid, reinterpret_cast<uint64_t>(message.msg_iov), message.msg_iovlen, done);
}

std::optional<Timeout> timeout_at(pid_t tid, uint64_t address, int64_t result) {
  const auto time = address != 0 ? read_argument<timespec>(tid, address) : std::nullopt;
  if (!time || time->tv_sec > INT_MAX) return std::nullopt;
  return Timeout{to_ns(*time), result};
}

std::optional<Timeout> socket_timeout(capture::Task task, uint64_t fd, int name, int64_t result) {
  timeval time{};
  if (socket_option(task, fd, name, time) != 0 || (time.tv_sec == 0 && time.tv_usec == 0) ||
      time.tv_sec > INT_MAX)
    return std::nullopt;
  return Timeout{to_ns({time.tv_sec, time.tv_usec * 1000}), result};
}

}  // namespace

std::optional<Remainder> remainder_of(capture::Task task, const CallEntry& call, uint64_t done) {
  if (done >= kMostBytesInACall) return std::nullopt;
  const auto& [a0, a1, a2, a3, a4, a5] = call.arguments;
  const auto with_fd = [&](uint64_t number, std::optional<iovec> rest, uint64_t flags, auto is_right_kind) {
    if (!rest || !is_right_kind()) return std::optional<Remainder>{};
    const uint64_t bytes = std::min<uint64_t>(rest->iov_len, kMostBytesInACall - done);
    return std::optional{Remainder{
        {number, {call.arguments[0], reinterpret_cast<uint64_t>(rest->iov_base), bytes, flags}}, bytes}};
  };
  const auto endless = [&] { return is_endless(status_of(task, call.arguments[0])); };
  const auto stream = [&] { return is_stream(status_of(task, call.arguments[0])); };
  const auto whole = [&](uint64_t flags) {
    return [&, flags] { return waits_for_all(task, call.arguments[0], flags); };
  };
  // These move their own offsets on.
  const auto with_count = [&](size_t index) {
    Remainder rest{call, std::min(call.arguments[index], kMostBytesInACall) - done};
    rest.call.arguments[index] = rest.bytes;
    return done < call.arguments[index] ? std::optional{rest} : std::nullopt;
  };
  switch (call.number) {
    case SYS_read:
    case SYS_pread64:
      return with_fd(SYS_read, rest_of_buffer(a1, a2, done), 0, endless);
    case SYS_readv:
    case SYS_preadv:
      return with_fd(SYS_read, rest_of_vector(task.tid, a1, a2, done), 0, endless);
    case SYS_write:
      return with_fd(SYS_write, rest_of_buffer(a1, a2, done), 0, stream);
    case SYS_writev:
      return with_fd(SYS_write, rest_of_vector(task.tid, a1, a2, done), 0, stream);
    case SYS_sendto:
      return with_fd(SYS_sendto, rest_of_buffer(a1, a2, done), a3, stream);
    case SYS_sendmsg:
      return with_fd(SYS_sendto, rest_of_message(task.tid, a1, done), a2, stream);
    case SYS_recvfrom:
      return with_fd(SYS_recvfrom, rest_of_buffer(a1, a2, done), a3, whole(a3));
    case SYS_recvmsg:
      return with_fd(SYS_recvfrom, rest_of_message(task.tid, a1, done), a2, whole(a2));
    case SYS_getrandom:
      if (done >= a1) return std::nullopt;
      return Remainder{{SYS_getrandom, {a0 + done, a1 - done, a2}}, a1 - done};
    case SYS_sendfile:
      return S_ISFIFO(status_of(task, a0).st_mode) ? std::nullopt : with_count(3);
    case SYS_copy_file_range:
      return with_count(4);
    default:
      return std::nullopt;
  }
}

std::optional<Timeout> timeout_of(capture::Task task, const CallEntry& call) {
  const auto& arguments = call.arguments;
  switch (call.number) {
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
      if (static_cast<int>(arguments[3]) < 0) return std::nullopt;
      return Timeout{static_cast<uint32_t>(arguments[3]) * uint64_t{1'000'000}, 0};
    case SYS_epoll_pwait2:
      return timeout_at(task.tid, arguments[3], 0);
    case SYS_rt_sigtimedwait:
      return timeout_at(task.tid, arguments[2], -EAGAIN);
    case SYS_semtimedop:
      return timeout_at(task.tid, arguments[3], -EAGAIN);
    case SYS_io_getevents:
      return timeout_at(task.tid, arguments[4], 0);
    case SYS_read:
    case SYS_readv:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_recvmmsg:
    case SYS_accept:
    case SYS_accept4:
      return socket_timeout(task, arguments[0], SO_RCVTIMEO, -EAGAIN);
    case SYS_write:
    case SYS_writev:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendmmsg:
      return socket_timeout(task, arguments[0], SO_SNDTIMEO, -EAGAIN);
    case SYS_connect:
      return socket_timeout(task, arguments[0], SO_SNDTIMEO, -EINPROGRESS);
    default:
      return std::nullopt;
  }
}

}  // namespace scorch::recorder

#endif
