#pragma once

#include <absl/container/flat_hash_map.h>
#include <sys/types.h>

#include <cstdint>
#include <vector>

namespace scorch::runtimes {

// A process's memory for the length of one walk. The thread waits while it is read, and a walk makes four
// small reads a frame, so what its last walk touched is fetched beforehand, in one system call.
class PageCache {
 public:
  struct Span {
    uint64_t page = 0;
    uint32_t start = 0, end = 0;  // within the page
  };

  // Forgets all that was read before.
  void begin(pid_t task, const std::vector<Span>& likely);
  bool read(void* to, size_t size, uint64_t address);
  void list_touched(std::vector<Span>& touched) const;

 private:
  struct Page {
    Span held, touched;
  };
  size_t slot_for(uint64_t page);
  std::byte* bytes_of(size_t slot);

  pid_t task_ = 0;
  std::vector<Page> pages_;
  std::vector<std::byte> bytes_;
  absl::flat_hash_map<uint64_t, size_t> slots_;
};

}  // namespace scorch::runtimes
