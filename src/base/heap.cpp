#include "scorch/base/heap.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>

namespace scorch {

void prepare_heap_for_bulk_work() {
  constexpr int kMegabyte = 1 << 20;
  constexpr uintptr_t kHugePage = uintptr_t{2} * kMegabyte;
  ::mallopt(M_MMAP_THRESHOLD, 32 * kMegabyte);
  ::mallopt(M_TRIM_THRESHOLD, 1024 * kMegabyte);
  // Each arena reserves 64 MB, which on many cores would use up a limit on address space.
  ::mallopt(M_ARENA_MAX, 4);
  ::mallopt(M_TOP_PAD, 128 * kMegabyte);
  const auto start = (reinterpret_cast<uintptr_t>(::sbrk(0)) + kHugePage - 1) & ~(kHugePage - 1);
  void* volatile grows_the_heap = std::malloc(kMegabyte);
  std::free(grows_the_heap);
  const auto end = reinterpret_cast<uintptr_t>(::sbrk(0));
  if (end > start) ::madvise(reinterpret_cast<void*>(start), end - start, MADV_HUGEPAGE);
}

}  // namespace scorch
