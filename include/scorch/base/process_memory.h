#pragma once

#include <sys/uio.h>

#include <cstdint>
#include <span>

namespace scorch {

// How many bytes were read, which stops short at the first page that cannot be. On 0, errno tells why.
inline size_t read_process_memory(int32_t tid, uint64_t address, std::span<std::byte> into) {
  const iovec local{into.data(), into.size()};
  const iovec remote{reinterpret_cast<void*>(address), into.size()};
  const ssize_t size = ::process_vm_readv(tid, &local, 1, &remote, 1, 0);
  return size > 0 ? static_cast<size_t>(size) : 0;
}

}  // namespace scorch
