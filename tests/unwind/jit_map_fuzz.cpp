#include "scorch/base/error.h"
#include "scorch/unwind/jit_map.h"

using namespace scorch;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const Bytes input = std::as_bytes(std::span{data, size});
  unwind::JitMap map;
  try {
    map.read_jitdump(input);
  } catch (const Error&) {
    map.read_perf_map(as_text(input.first(size / 2)));
    map.read_perf_map(as_text(input));
  }
  for (const uint64_t address : {uint64_t{0}, uint64_t{0x1008}, UINT64_MAX}) {
    const unwind::JitFunction* function = map.find(address, 50);
    if (function == nullptr) continue;
    if (address - function->start >= function->size) __builtin_trap();
    function->line_at(address);
  }
  return 0;
}
