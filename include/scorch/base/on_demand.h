#pragma once

#include <dlfcn.h>

// A pointer to a function of a library that is loaded at its first use, and null if it cannot be. Linked
// either way, such a library's tables would be relocated at the start of every command. A static build, which
// defines SCORCH_STATIC as 1, links it after all.
#if SCORCH_STATIC
#define SCORCH_ON_DEMAND(file, function) (&(function))
#else
#define SCORCH_ON_DEMAND(file, function)                                        \
  ([] {                                                                         \
    static void* const library = ::dlopen(file, RTLD_LAZY);                     \
    static void* const found = library ? ::dlsym(library, #function) : nullptr; \
    return reinterpret_cast<decltype(&(function))>(found);                      \
  }())
#endif
