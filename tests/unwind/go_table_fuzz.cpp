#include "go_table.h"
#include "scorch/base/error.h"

using namespace scorch;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    const unwind::GoTable table{std::as_bytes(std::span{data, size}),
                                size % 2 == 0 ? Arch::X86_64 : Arch::Aarch64,
                                {0x1000, {std::as_bytes(std::span{data, size})}}};
    for (const uint64_t address : {0x1000, 0x1008, 0x2000}) {
      table.rule_at(address);
      table.frames_at(address);
    }
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
