// Every operator new and delete, under its mangled name. An allocator such as jemalloc defines its own, which
// never call malloc.

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "shim.h"

// The arguments after the first are each a size, an alignment or a reference, passed in a register, so one
// signature serves for all.
typedef void* new_function(size_t size, size_t second, size_t third);
typedef void delete_function(void* block, size_t second, size_t third);

enum { PLAIN = 0, ALIGNED = 1, NOTHROW = 2 };

#define EACH_NEW(DO)                                        \
  DO(_Znwm, PLAIN)                                          \
  DO(_Znam, PLAIN)                                          \
  DO(_ZnwmRKSt9nothrow_t, NOTHROW)                          \
  DO(_ZnamRKSt9nothrow_t, NOTHROW)                          \
  DO(_ZnwmSt11align_val_t, ALIGNED)                         \
  DO(_ZnamSt11align_val_t, ALIGNED)                         \
  DO(_ZnwmSt11align_val_tRKSt9nothrow_t, ALIGNED | NOTHROW) \
  DO(_ZnamSt11align_val_tRKSt9nothrow_t, ALIGNED | NOTHROW)

#define EACH_DELETE(DO)                      \
  DO(_ZdlPv, 0)                              \
  DO(_ZdaPv, 0)                              \
  DO(_ZdlPvm, 0)                             \
  DO(_ZdaPvm, 0)                             \
  DO(_ZdlPvRKSt9nothrow_t, 0)                \
  DO(_ZdaPvRKSt9nothrow_t, 0)                \
  DO(_ZdlPvSt11align_val_t, 0)               \
  DO(_ZdaPvSt11align_val_t, 0)               \
  DO(_ZdlPvmSt11align_val_t, 0)              \
  DO(_ZdaPvmSt11align_val_t, 0)              \
  DO(_ZdlPvSt11align_val_tRKSt9nothrow_t, 0) \
  DO(_ZdaPvSt11align_val_tRKSt9nothrow_t, 0)

#define DECLARE_NEXT(name, form) static void* next##name;
EACH_NEW(DECLARE_NEXT)
EACH_DELETE(DECLARE_NEXT)

// They are looked for once, so that a block is always freed by the library that made it.
void find_next_operators(void) {
  static bool has_looked;
  if (has_looked) return;
  has_looked = true;
  if (next_function("_Znwm") == NULL) return;
#define FIND_NEXT(name, form) next##name = next_function(#name);
  EACH_NEW(FIND_NEXT)
  EACH_DELETE(FIND_NEXT)
}

// Whether every operator is the standard library's, and so only calls malloc or free. The hooks can then skip
// it.
static bool are_standard;

static bool is_standard(const char* name, void* next_one) {
  return next_one != NULL && code_around(dlsym(RTLD_DEFAULT, name)).start == code_around(is_standard).start &&
         strstr(code_around(next_one).library, "/libstdc++.so") != NULL;
}

void look_for_standard_operators(void) {
#define IS_STANDARD(name, form) &&is_standard(#name, next##name)
  are_standard = true EACH_NEW(IS_STANDARD) EACH_DELETE(IS_STANDARD);
}

// A C program that loads a C++ library later, as Python does, has no next operator that we can see. This does
// what the standard ones do, and leaves a failure to them, since they know the handler and how to throw.
static void* new_without_next(int form, size_t size, size_t second, size_t third) {
  void* block = NULL;
  if ((form & ALIGNED) == 0) {
    block = malloc(size != 0 ? size : 1);
  } else if (posix_memalign(&block, second < sizeof block ? sizeof block : second, size != 0 ? size : 1) !=
             0) {
    block = NULL;
  }
  if (block != NULL) return block;
  this_thread.outer = NULL;
  void* library = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_NOLOAD);
  if (library == NULL) library = dlopen("libc++.so.1", RTLD_LAZY | RTLD_NOLOAD);
  new_function* own =
      library != NULL ? dlsym(library, (form & ALIGNED) != 0 ? "_ZnwmSt11align_val_t" : "_Znwm") : NULL;
  if ((form & NOTHROW) != 0) return NULL;
  if (own == NULL) abort();
  return own(size, second, third);
}

#define DEFINE_NEW(name, form)                                                                    \
  EXPORTED void* name(size_t size, size_t second, size_t third) {                                 \
    if (((form)&ALIGNED) == 0 && are_standard && size != 0 && passes_unsampled(size)) {           \
      void* const quick = next.malloc(size);                                                      \
      if (quick != NULL) return quick;                                                            \
    }                                                                                             \
    if (next##name == NULL) find_next_operators();                                                \
    COUNT_AND_RETURN(size, (next##name != NULL ? ((new_function*)next##name)(size, second, third) \
                                               : new_without_next(form, size, second, third)));   \
  }
EACH_NEW(DEFINE_NEW)

#define DEFINE_DELETE(name, form)                                \
  EXPORTED void name(void* block, size_t second, size_t third) { \
    note_free(block);                                            \
    if (are_standard) return next.free(block);                   \
    if (next##name == NULL) find_next_operators();               \
    if (next##name == NULL) return free(block);                  \
    ((delete_function*)next##name)(block, second, third);        \
  }
EACH_DELETE(DEFINE_DELETE)
