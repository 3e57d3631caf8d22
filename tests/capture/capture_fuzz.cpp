#include "frame_codec.h"
#include "scorch/base/error.h"
#include "scorch/capture/reader.h"
#include "transcript.h"

// A mutated file rarely passes its checksums, so other input is taken for the content of one frame.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const scorch::Bytes input = std::as_bytes(std::span{data, size});
  scorch::MemorySource source(input);
  scorch::test::Transcript sink;
  try {
    if (scorch::capture::is_capture(input))
      scorch::capture::read_capture(source, sink);
    else if (size % 2 == 0)
      scorch::capture::FrameCodec().decode(input, sink);
    else
      scorch::capture::FrameCodec().decode_version1(input, sink);
  } catch (const scorch::Error&) {
  }
  return 0;
}
