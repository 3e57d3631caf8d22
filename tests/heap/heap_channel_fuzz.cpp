// The input is what a recorded program wrote to a lane, after a byte that says how near its end that starts.

#include <cstring>

#include "scorch/heap/channel.h"
#include "scorch/heap/ledger.h"
#include "shim/shared.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace scorch;
  if (size == 0 || size > HEAP_LANE_BYTES) return 0;
  heap::Channel channel(0);
  heap_shared& shared = channel.shared();
  // Impossible content is dropped, which moves the reader to the start.
  const uint64_t start = HEAP_LANE_BYTES - HEAP_ALIGNMENT * data[0];
  shared.lanes[0].head = start;
  channel.refresh(0);
  channel.front(0);
  for (size_t index = 1; index < size; ++index)
    shared.data[0][shared.lanes[0].head++ % HEAP_LANE_BYTES] = data[index];

  std::vector<Sample> rows;
  heap::Ledger ledger(0, 0, rows);
  const uint64_t head = channel.refresh(0);
  while (const auto message = channel.front(0)) {
    const capture::Allocation& block = message->block;
    if (message->kind == heap::Message::Kind::Allocation) {
      ledger.take_stack({.time_ns = block.time_ns});
      ledger.allocate(block);
    } else {
      ledger.release({block.time_ns, block.task.pid, block.address, block.size});
    }
    channel.pop(0, *message);
  }
  ledger.settle(1000);
  if (shared.lanes[0].tail != head) __builtin_trap();
  return 0;
}
