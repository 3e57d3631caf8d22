// The malloc family. Each call goes on to whichever allocator the program would have used.

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <stdlib.h>

#include "shim.h"

struct next_functions next;

static struct code allocator;

void* next_function(const char* name) {
  const int saved_errno = errno;
  void* found = dlsym(RTLD_NEXT, name);
  // The program must not find our failure in dlerror.
  if (found == NULL) dlerror();
  errno = saved_errno;
  return found;
}

// A lookup that succeeds allocates nothing.
void find_next_functions(void) {
#define FIND_FUNCTION(name) next.name = next_function(#name);
  EACH_FUNCTION(FIND_FUNCTION)
}

static __attribute__((noinline)) void* sampled_malloc(size_t size, const struct caller* caller) {
  void* block = NEXT(malloc)(size);
  if (!passes_unsampled(size)) consider_sample(block, size, caller, false);
  return block;
}

EXPORTED void* malloc(size_t size) {
  const struct caller* outer = this_thread.outer;
  this_thread.outer = NULL;
  if (next.malloc != NULL && passes_unsampled(size)) return next.malloc(size);
  const struct caller own = THIS_CALLER;
  return sampled_malloc(size, outer != NULL ? outer : &own);
}

EXPORTED void free(void* block) {
  note_free(block);
  NEXT(free)(block);
}

EXPORTED void free_sized(void* block, size_t size) {
  (void)size;
  free(block);
}

EXPORTED void free_aligned_sized(void* block, size_t alignment, size_t size) {
  (void)alignment, (void)size;
  free(block);
}

EXPORTED void* calloc(size_t count, size_t size) {
  COUNT_AND_RETURN(count * size, NEXT(calloc)(count, size));
}

EXPORTED void* realloc(void* old, size_t size) {
  note_free(old);
  COUNT_AND_RETURN(size, NEXT(realloc)(old, size));
}

EXPORTED void* memalign(size_t alignment, size_t size) {
  COUNT_AND_RETURN(size, NEXT(memalign)(alignment, size));
}

EXPORTED void* aligned_alloc(size_t alignment, size_t size) {
  COUNT_AND_RETURN(size, NEXT(aligned_alloc)(alignment, size));
}

EXPORTED void* valloc(size_t size) { COUNT_AND_RETURN(size, NEXT(valloc)(size)); }
EXPORTED void* pvalloc(size_t size) { COUNT_AND_RETURN(size, NEXT(pvalloc)(size)); }

EXPORTED int posix_memalign(void** result, size_t alignment, size_t size) {
  if (this_thread.outer != NULL) return NEXT(posix_memalign)(result, alignment, size);
  const struct caller caller = THIS_CALLER;
  this_thread.outer = &caller;
  const int error = NEXT(posix_memalign)(result, alignment, size);
  const bool is_counted = this_thread.outer == NULL;
  this_thread.outer = NULL;
  if (!is_counted && error == 0 && !passes_unsampled(size)) consider_sample(*result, size, &caller, false);
  return error;
}

// `found` comes with the address in `start`.
static int search_library(struct dl_phdr_info* library, size_t size, void* found) {
  (void)size;
  struct code* code = found;
  for (const ElfW(Phdr)* part = library->dlpi_phdr; part < library->dlpi_phdr + library->dlpi_phnum; ++part) {
    const uintptr_t start = library->dlpi_addr + part->p_vaddr;
    if (part->p_type != PT_LOAD || code->start - start >= part->p_memsz) continue;
    *code = (struct code){start, part->p_memsz, library->dlpi_name};
    return 1;
  }
  return 0;
}

struct code code_around(void* function) {
  struct code code = {(uintptr_t)function, 0, ""};
  dl_iterate_phdr(search_library, &code);
  return code;
}

// An allocator's constructor runs before ours, and may already map memory.
bool is_in_allocator(uintptr_t pc) {
  if (allocator.size == 0) allocator = code_around(NEXT(malloc));
  return pc - allocator.start < allocator.size;
}

// A program that defines malloc itself comes before any preloaded library. Ours clears `outer`.
static bool malloc_reaches_us(void) {
  void* (*first_malloc)(size_t) = dlsym(RTLD_DEFAULT, "malloc");
  void (*first_free)(void*) = dlsym(RTLD_DEFAULT, "free");
  const struct caller unused = {0};
  this_thread.outer = &unused;
  first_free(first_malloc(1));
  const bool reached = this_thread.outer == NULL;
  this_thread.outer = NULL;
  return reached;
}

// AddressSanitizer otherwise stops a program in which it is not the first library.
EXPORTED const char* __asan_default_options(void) { return "verify_asan_link_order=0"; }  // NOLINT

__attribute__((constructor)) static void start(void) {
  const int saved_errno = errno;
  // What is allocated meanwhile is not the program's.
  this_thread.bytes_left = SIZE_MAX;
  find_next_functions();
  const bool is_reached = malloc_reaches_us();
  find_next_operators();
  if (is_reached) look_for_standard_operators();
  find_clock();
  is_in_allocator(0);
  pthread_atfork(NULL, NULL, restart_sampling);
  restart_sampling();
  if (connect_channel() != NULL) send_hello(is_reached ? HEAP_WORKING : HEAP_OWN_ALLOCATOR);
  errno = saved_errno;
}
