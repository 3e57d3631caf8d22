#include "../capture/transcript.h"
#include "scorch/base/error.h"
#include "scorch/importers/perf_data.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  scorch::test::Transcript sink;
  try {
    scorch::importers::read_perf_data({std::as_bytes(std::span{data, size})}, sink);
  } catch (const scorch::Error&) {
  }
  return 0;
}
