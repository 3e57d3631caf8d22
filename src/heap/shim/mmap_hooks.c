// Large anonymous mappings that the program makes itself, which count as allocations.

#include <stdarg.h>
#include <sys/mman.h>
#include <unistd.h>

#include "shim.h"

enum { LEAST_MAPPING_BYTES = 64 << 10 };

static bool has_mappings;

// No block of the heap has an odd address. The set has all the mappings that count, sampled or not, so that
// mremap can tell them from others.
static uintptr_t mapping_key(void* start) { return (uintptr_t)start | 1; }

// Reserved address space and stacks are not memory that the program has asked to use.
static bool counts_as_allocation(size_t size, int protection, int flags) {
  return size >= LEAST_MAPPING_BYTES && (protection & PROT_WRITE) != 0 && (flags & MAP_ANONYMOUS) != 0 &&
         (flags & (MAP_NORESERVE | MAP_STACK | MAP_GROWSDOWN)) == 0;
}

static void note_mapping(void* start, size_t size, const struct caller* caller) {
  if (start == MAP_FAILED) return;
  STORE(has_mappings, true);
  live_set_add(mapping_key(start));
  if (!passes_unsampled(size)) consider_sample(start, size, caller, true);
}

// Gives whether a mapping that counts started there.
static bool note_unmapping(void* start, size_t size) {
  const size_t page = (size_t)getpagesize();
  if (!LOAD(has_mappings) || size == 0 || (uintptr_t)start % page != 0) return false;
  send_release((uintptr_t)start, (size + page - 1) / page * page);
  return live_set_take(mapping_key(start));
}

EXPORTED void* mmap(void* address, size_t size, int protection, int flags, int fd, off_t offset) {
  const struct caller caller = THIS_CALLER;
  if ((flags & MAP_FIXED) != 0) note_unmapping(address, size);
  void* start = NEXT(mmap)(address, size, protection, flags, fd, offset);
  if (counts_as_allocation(size, protection, flags) && !is_in_allocator(caller.pc))
    note_mapping(start, size, &caller);
  return start;
}

EXPORTED void* mmap64(void* address, size_t size, int protection, int flags, int fd, off64_t offset)
    __attribute__((alias("mmap")));

EXPORTED int munmap(void* start, size_t size) {
  note_unmapping(start, size);
  return NEXT(munmap)(start, size);
}

EXPORTED void* mremap(void* old, size_t old_size, size_t size, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  void* target = (flags & ~MREMAP_MAYMOVE) != 0 ? va_arg(rest, void*) : NULL;
  va_end(rest);
  const struct caller caller = THIS_CALLER;
  const bool counted = note_unmapping(old, old_size);
  if ((flags & MREMAP_FIXED) != 0) note_unmapping(target, size);
  void* start = NEXT(mremap)(old, old_size, size, flags, target);
  if (counted)
    note_mapping(start != MAP_FAILED ? start : old, start != MAP_FAILED ? size : old_size, &caller);
  return start;
}
