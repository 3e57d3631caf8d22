#pragma once

#include <memory>
#include <string>

#include "python/code_book.h"
#include "python/layouts.h"
#include "scorch/runtimes/python/frame_walk.h"

namespace scorch::test {

// A process whose addresses are the offsets into some bytes, with _PyRuntime at 0.
struct FakeMemory {
  static constexpr uint64_t kThreadBlock = 0x7000;

  bool read(void* to, size_t size, uint64_t address) const {
    if (address > bytes.size() || size > bytes.size() - address) return false;
    bytes.copy(static_cast<char*>(to), size, address);
    return true;
  }

  Bytes walk(const runtimes::python::Version& version, uint64_t time_ns = 0) {
    const python_interpreter python{0, version.minor, version.layout};
    state->memory = reinterpret_cast<uint64_t>(this);
    python_walk_begin(state.get(), &python, 1, kThreadBlock, time_ns);
    for (int steps = 0; steps < PYTHON_MAX_STEPS && python_walk_step(state.get()) != 0;) ++steps;
    return std::as_bytes(std::span{state->out, state->size});
  }

  std::string bytes;
  std::unique_ptr<python_walk> state = std::make_unique<python_walk>();
};

}  // namespace scorch::test

PYTHON_INLINE int python_read(python_walk* walk, void* to, __u32 size, __u64 address) {
  return reinterpret_cast<const scorch::test::FakeMemory*>(walk->memory)->read(to, size, address) ? 1 : 0;
}
