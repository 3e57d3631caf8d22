#include "fake_process.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace scorch::runtimes::v8;
  FakeProcess process{{reinterpret_cast<const char*>(data), size}};
  process.walk(true);
  process.walk(false);

  const scorch::Bytes bytes = scorch::as_bytes(process.bytes);
  const Layout layout = FakeProcess::layout_of(std::size(kKnownOffsets) - 1);
  PositionTable{bytes}.at(static_cast<int32_t>(size));
  BaselineTable{bytes, bytes.last(size / 2), layout.bytecode_sizes}.bytecode_at(size);
  try {
    maglev::frames_of_translation(layout.offsets.maglev, bytes, size / 2);
  } catch (const scorch::Error&) {
  }
  try {
    maglev::find_points(layout.offsets.maglev, bytes.last(size / 2), bytes, {1, 16, 64});
  } catch (const scorch::Error&) {
  }
  return 0;
}
