// A set without locks. Each address has one bucket in each of a few ever larger tables, and goes in the first
// that has room, so the memory in use follows the size of the set. Two filters of counters spare most calls
// of free from looking: one that stays in the cache, and one for when the set is large.

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "shim.h"

enum { TABLES = 5, BUCKET_SLOTS = 8, FIRST_TABLE_BITS = 9, BITS_PER_TABLE = 3, FULL_COUNTER = 200 };

uint8_t small_filter[1 << SMALL_FILTER_BITS];
static uint8_t large_filter[1 << LARGE_FILTER_BITS];
static uintptr_t* tables[TABLES];

static uint8_t* small_counter(uintptr_t address) {
  return &small_filter[filter_index(address, SMALL_FILTER_BITS)];
}
static uint8_t* large_counter(uintptr_t address) {
  return &large_filter[filter_index(address, LARGE_FILTER_BITS)];
}

static void add_to_filters(uintptr_t address, int change) {
  __atomic_add_fetch(small_counter(address), (uint8_t)change, __ATOMIC_RELAXED);
  __atomic_add_fetch(large_counter(address), (uint8_t)change, __ATOMIC_RELAXED);
}

static unsigned table_bits(unsigned table) { return FIRST_TABLE_BITS + BITS_PER_TABLE * table; }

static uintptr_t* make_table(unsigned table) {
  const size_t bytes = (BUCKET_SLOTS * sizeof(uintptr_t)) << table_bits(table);
  uintptr_t* made = (uintptr_t*)syscall(SYS_mmap, NULL, bytes, PROT_READ | PROT_WRITE,
                                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0L);
  if (made == MAP_FAILED) return NULL;
  uintptr_t* first = NULL;
  if (__atomic_compare_exchange_n(&tables[table], &first, made, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
    return made;
  syscall(SYS_munmap, made, bytes);
  return first;
}

static bool replace(uintptr_t* slots, unsigned table, uintptr_t address, uintptr_t from, uintptr_t to) {
  uintptr_t* bucket = slots + BUCKET_SLOTS * (address * 0x9e3779b97f4a7c15 >> (64 - table_bits(table)));
  for (unsigned slot = 0; slot < BUCKET_SLOTS; ++slot) {
    uintptr_t seen = LOAD(bucket[slot]);
    if (seen == from &&
        __atomic_compare_exchange_n(&bucket[slot], &seen, to, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
      return true;
  }
  return false;
}

bool live_set_add(uintptr_t address) {
  const int saved_errno = errno;
  // It may still be here, if it was freed in a way that no hook saw.
  live_set_take(address);
  bool added = false;
  for (unsigned table = 0; table < TABLES && !added && LOAD(*small_counter(address)) < FULL_COUNTER;
       ++table) {
    uintptr_t* slots = __atomic_load_n(&tables[table], __ATOMIC_ACQUIRE);
    if (slots == NULL) slots = make_table(table);
    if (slots == NULL) break;
    added = replace(slots, table, address, 0, address);
  }
  if (added) add_to_filters(address, 1);
  errno = saved_errno;
  return added;
}

bool live_set_take(uintptr_t address) {
  if (address == 0 || LOAD(*large_counter(address)) == 0) return false;
  for (unsigned table = 0; table < TABLES; ++table) {
    uintptr_t* slots = __atomic_load_n(&tables[table], __ATOMIC_ACQUIRE);
    if (slots == NULL) break;
    if (!replace(slots, table, address, address, 0)) continue;
    add_to_filters(address, -1);
    return true;
  }
  return false;
}
