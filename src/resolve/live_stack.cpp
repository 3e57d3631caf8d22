#include "live_stack.h"

#include <sys/uio.h>

#include <algorithm>

#include "scorch/base/clock.h"

namespace scorch {
namespace {

constexpr uint64_t kSmallRead = 16 << 10;
constexpr uint64_t kLargestRead = 8 << 20;

size_t read_memory(int32_t tid, uint64_t address, std::span<std::byte> into) {
  const iovec local{into.data(), into.size()};
  const iovec remote{reinterpret_cast<void*>(address), into.size()};
  return static_cast<size_t>(std::max<ssize_t>(::process_vm_readv(tid, &local, 1, &remote, 1, 0), 0));
}

bool holds(unwind::StackView memory, const unwind::WalkedFrame& frame) {
  // On aarch64 the top bits may hold a signature.
  return memory.has_word(frame.return_slot) && (memory.word(frame.return_slot) ^ frame.pc) << 16 == 0;
}

}  // namespace

unwind::StackView LiveStack::fetch(int32_t tid, uint64_t start, uint64_t size) {
  if (buffer_.size() < size) buffer_.resize(size);
  const std::span<std::byte> into = std::span{buffer_}.first(size);
  // The outer end first: that is where a change of caller shows, and a long read takes a while.
  const uint64_t inner_size = size > 2 * kSmallRead ? size - kSmallRead : 0;
  const size_t outer_read = read_memory(tid, start + inner_size, into.subspan(inner_size));
  outer_end_read_ns_ = now_ns();
  const size_t inner_read = inner_size == 0 ? 0 : read_memory(tid, start, into.first(inner_size));
  if (outer_read == 0) outer_end_read_ns_ = now_ns();
  return {start, into.first(inner_read < inner_size ? inner_read : inner_size + outer_read)};
}

Agreement LiveStack::compare(int32_t tid, unwind::StackView copy,
                             std::span<const unwind::WalkedFrame> copied) {
  constexpr size_t kFramesCompared = 8;
  const bool is_settled = copied.size() > kSettledDepth;
  const auto outermost = copied.last(is_settled ? kFramesCompared : 1);
  const uint64_t start = outermost.front().return_slot;
  const uint64_t end = outermost.back().return_slot;
  if (!copy.has_word(start) || !copy.has_word(end) || end < start) return Agreement::Exact;
  const unwind::StackView now = fetch(tid, start, end + 8 - start);
  if (!std::all_of(outermost.begin(), outermost.end(),
                   [&](const auto& frame) { return frame.return_slot == 0 || holds(now, frame); })) {
    return is_settled ? Agreement::Differs : Agreement::Unknown;
  }
  return std::equal(now.bytes.begin(), now.bytes.end(), copy.bytes.subspan(start - copy.base).begin())
             ? Agreement::Exact
             : Agreement::Unknown;
}

std::optional<LiveStack::Reading> LiveStack::read(int32_t tid, const unwind::AddressSpace& space,
                                                  unwind::Walker& walker, unwind::StackView copy,
                                                  Registers& registers, unwind::WalkedStack& frames,
                                                  uint64_t root_hint) {
  constexpr int kMaxReads = 64;
  const size_t copied = frames.size();
  uint64_t size = kSmallRead;
  for (int reads = 0; reads < kMaxReads; ++reads) {
    const uint64_t start = lowest_address_needed(kHostArch, frames.back().site->rule, registers);
    if (root_hint - start < kLargestRead) size = std::max(size, root_hint + 256 - start);
    const unwind::StackView memory = fetch(tid, start, size);
    const size_t before = frames.size();
    const StackEnd end = walker.walk(space, registers, memory, frames);
    if (end == StackEnd::Root && frames.size() > copied) {
      const uint64_t time_ns = outer_end_read_ns_;
      return Reading{time_ns, compare(tid, copy, std::span{frames}.first(copied))};
    }
    if (end != StackEnd::SnapshotExhausted ||
        (frames.size() == before && (memory.bytes.size() < size || size == kLargestRead)))
      break;
    size = std::min(size * 4, kLargestRead);
  }
  return std::nullopt;
}

bool LiveStack::still_holds(int32_t tid, std::span<const unwind::WalkedFrame> frames) {
  constexpr size_t kEndFrames = 256;
  unwind::StackView memory;
  const auto all_hold = [&](std::span<const unwind::WalkedFrame> run) {
    return std::all_of(run.begin(), run.end(), [&](const unwind::WalkedFrame& frame) {
      if (frame.return_slot == 0) return true;
      if (!memory.has_word(frame.return_slot))
        memory = fetch(tid, frame.return_slot,
                       std::min(run.back().return_slot + 8 - frame.return_slot, kSmallRead));
      return holds(memory, frame);
    });
  };
  return frames.size() <= 2 * kEndFrames
             ? all_hold(frames)
             : all_hold(frames.last(kEndFrames)) && all_hold(frames.first(kEndFrames));
}

}  // namespace scorch
