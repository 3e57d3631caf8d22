// The input is the content of two rings, after a byte that says where in them it starts.

#include "fake_ring.h"
#include "rings/ring_source.h"
#include "sampled_event.h"
#include "scorch/resolve/live_state.h"
#include "source_merger.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace scorch;
  constexpr size_t kRingBytes = 4096;
  if (size == 0 || size > kRingBytes) return 0;
  const std::string_view content(reinterpret_cast<const char*>(data) + 1, size - 1);
  test::FakeRing whole(kRingBytes, kRingBytes - data[0]), half(kRingBytes);
  capture::PerfDecoder decoder;
  decoder.add_attr(test::sampled_event(), 0);
  const auto decode = [&](Bytes record, capture::RecordSink& sink) { decoder.decode(record, sink); };
  recorder::RingSource first(whole.reader(), -1, decoder, decode), second(half.reader(), -1, decoder, decode);
  recorder::SourceMerger merger({&first, &second});
  whole.append(content);
  half.append(content.substr(content.size() / 2));

  LiveState live, next;
  try {
    while (merger.drain(1000, live)) {
    }
  } catch (const Error&) {
    return 0;
  }
  live.replay(2000, next);
  if (whole.room() != kRingBytes || half.room() != kRingBytes) __builtin_trap();
  return 0;
}
