#include "text_fuzzing.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  scorch::test::import_and_store(scorch::importers::read_stack_dump, std::as_bytes(std::span{data, size}));
  return 0;
}
