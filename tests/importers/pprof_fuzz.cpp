#include "scorch/importers/pprof.h"
#include "text_fuzzing.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const scorch::Bytes bytes = std::as_bytes(std::span{data, size});
  scorch::importers::is_pprof(bytes);
  scorch::Output file;
  try {
    write_profile(scorch::importers::read_pprof(bytes), file);
  } catch (const scorch::Error&) {
    return 0;
  }
  scorch::read_profile(scorch::as_bytes(file.text()));
  return 0;
}
