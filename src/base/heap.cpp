#include "scorch/base/heap.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "scorch/base/parallel.h"

namespace scorch {

void prepare_heap_for_bulk_work() {
  constexpr int kMegabyte = 1 << 20;
  constexpr uintptr_t kHugePage = uintptr_t{2} * kMegabyte;
  ::mallopt(M_MMAP_THRESHOLD, 32 * kMegabyte);
  ::mallopt(M_TRIM_THRESHOLD, 1024 * kMegabyte);
  // Only the first arena has huge pages, and each other one takes 64 MB of any limit on address space.
  ::mallopt(M_ARENA_MAX, static_cast<int>(std::clamp<size_t>(worker_count(), 1, 4)));
  ::mallopt(M_TOP_PAD, 128 * kMegabyte);
  const auto old_end = reinterpret_cast<uintptr_t>(::sbrk(0));
  const auto start = (old_end + kHugePage - 1) & ~(kHugePage - 1);
  void* volatile grows_the_heap = std::malloc(kMegabyte);
  std::free(grows_the_heap);
  const auto end = reinterpret_cast<uintptr_t>(::sbrk(0));
  if (end <= start) return;
  ::madvise(reinterpret_cast<void*>(start), end - start, MADV_HUGEPAGE);
  // Up to 500 small pages come before the first huge one. Taken and never touched, they cost no faults.
  [[maybe_unused]] static void* volatile small_pages = std::malloc(start - old_end);
}

}  // namespace scorch
