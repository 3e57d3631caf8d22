#include "scorch/heap/ledger.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace scorch::heap {
namespace {

constexpr std::array kHeapKinds{EventKind::AllocatedBytes, EventKind::Allocations, EventKind::LiveBytes,
                                EventKind::PeakBytes};
// Freed blocks are grouped by steps of time that lengthen with the run, so the rows grow only as its
// logarithm.
constexpr uint64_t kStepsPerRun = 2048, kShortestStepNs = 1 << 19;

// A damaged capture can hold any number.
uint64_t whole(double number) { return static_cast<uint64_t>(std::clamp(std::round(number), 0.0, 0x1p62)); }

uint64_t end_of(uint64_t start, uint64_t size) { return start + std::min(size, UINT64_MAX - start); }

Sample lasting_until(Sample row, uint64_t time_ns) {
  row.duration_ns = time_ns - std::min(row.time_ns, time_ns);
  return row;
}

}  // namespace

std::vector<capture::EventInfo> heap_events(uint64_t interval) {
  return {{"alloc-bytes", Unit::Bytes, 0, interval, kHeapKinds[0]},
          {"alloc-count", Unit::Events, 0, 0, kHeapKinds[1]},
          {"live-bytes", Unit::Bytes, 0, interval, kHeapKinds[2]},
          {"peak-bytes", Unit::Bytes, 0, interval, kHeapKinds[3]}};
}

std::optional<uint8_t> first_heap_event(std::span<const capture::EventInfo> events) {
  const auto is_of = [](const capture::EventInfo& event, EventKind kind) { return event.kind == kind; };
  const auto found = std::search(events.begin(), events.end(), kHeapKinds.begin(), kHeapKinds.end(), is_of);
  if (found == events.end()) return std::nullopt;
  return static_cast<uint8_t>(found - events.begin());
}

bool Ledger::take_stack(const Sample& row) {
  if (index_of(row.event) != first_event_) return false;
  stack_ = row;
  return true;
}

void Ledger::allocate(const capture::Allocation& allocation) {
  const std::optional<Sample> row = std::exchange(stack_, std::nullopt);
  Heap& heap = heaps_[allocation.task.pid];
  // Whatever was here has been freed, even if no record said so.
  release_range(heap, allocation.address, end_of(allocation.address, allocation.size), allocation.time_ns);
  // It has no stack if sampling was paused.
  if (!row || row->time_ns != allocation.time_ns || allocation.size == 0) return;
  const double points =
      static_cast<double>(allocation.size) / static_cast<double>(std::max<uint64_t>(allocation.interval, 1));
  add_live(heap, allocation.address, {*row, ++serial_, allocation.size, -1 / std::expm1(-points)});

  if (live_bytes_ > peak_bound_ && cautious_live_bytes() > peak_bound_) mark_peak(allocation.time_ns);
}

// The highest of n estimates is partly luck, by about sqrt(2 ln n) standard errors, and by more when each
// rests on few samples. This takes those off, in a way that always leaves something.
double Ledger::cautious_live_bytes() const {
  const double errors = 2 + std::sqrt(2 * std::log1p(static_cast<double>(serial_)));
  return live_bytes_ *
         std::exp(-errors * std::sqrt(std::max(live_variance_, 0.0)) / std::max(live_bytes_, 1.0));
}

void Ledger::mark_peak(uint64_t time_ns) {
  peak_bound_ = std::max(peak_bound_, cautious_live_bytes());
  peak_bytes_ = live_bytes_;
  peak_ns_ = time_ns;
  peak_serial_ = serial_;
  gone_since_peak_.clear();
}

void Ledger::release(const capture::Release& release) {
  const auto heap = heaps_.find(release.pid);
  if (heap == heaps_.end()) return;
  if (release.size != 0)
    return release_range(heap->second, release.address, end_of(release.address, release.size),
                         release.time_ns);
  if (const auto node = heap->second.extract(release.address)) free_block(node.mapped(), release.time_ns);
}

void Ledger::release_range(Heap& heap, uint64_t start, uint64_t end, uint64_t time_ns) {
  if (start == end) return;
  auto next = heap.upper_bound(start);
  if (next != heap.begin() && end_of(std::prev(next)->first, std::prev(next)->second.size) > start) --next;
  while (next != heap.end() && next->first < end) {
    const uint64_t block_start = next->first, block_end = end_of(block_start, next->second.size);
    Block block = next->second;
    next = heap.erase(next);
    remove_live(block);
    Block rest = block;
    rest.is_counted = true;
    if (block_start < start) {
      rest.size = start - block_start;
      add_live(heap, block_start, rest);
    }
    if (block_end > end) {
      rest.size = block_end - end;
      add_live(heap, end, rest);
    }
    block.size = std::min(block_end, end) - std::max(block_start, start);
    live_bytes_ += block.bytes();
    live_variance_ += block.variance();
    free_block(block, time_ns);
  }
}

void Ledger::end_process(int32_t pid, uint64_t time_ns, Ending ending) {
  const auto heap = heaps_.extract(pid);
  if (!heap) return;
  // Luck had no part in choosing this moment, and the peak must not be less than what was left at the end.
  if (std::round(live_bytes_) > std::round(peak_bytes_)) mark_peak(time_ns);
  for (const auto& [address, block] : heap.mapped()) {
    if (ending == Ending::Exec) {
      free_block(block, time_ns);
    } else {
      leak_block(block, time_ns);
    }
  }
}

void Ledger::settle(uint64_t time_ns) {
  std::vector<int32_t> pids;
  for (const auto& [pid, heap] : heaps_) pids.push_back(pid);
  std::ranges::sort(pids);
  for (const int32_t pid : pids) end_process(pid, time_ns, Ending::Exit);
  write_groups();
  for (const Block& block : gone_since_peak_)
    write(lasting_until(block.row, peak_ns_), EventKind::PeakBytes, block.bytes());
}

void Ledger::add_live(Heap& heap, uint64_t address, const Block& block) {
  heap.emplace(address, block);
  live_bytes_ += block.bytes();
  live_variance_ += block.variance();
}

void Ledger::remove_live(const Block& block) {
  live_bytes_ -= block.bytes();
  live_variance_ -= block.variance();
}

void Ledger::leak_block(const Block& block, uint64_t time_ns) {
  remove_live(block);
  if (block.serial <= peak_serial_) gone_since_peak_.push_back(block);
  const Sample row = lasting_until(block.row, time_ns);
  write_allocated(row, block.bytes(), block.is_counted ? 0 : block.scale);
  write(row, EventKind::LiveBytes, block.bytes());
}

void Ledger::free_block(const Block& block, uint64_t time_ns) {
  remove_live(block);
  if (block.serial <= peak_serial_) gone_since_peak_.push_back(block);
  const uint64_t elapsed_ns = time_ns - std::min(start_ns_, time_ns);
  const uint64_t step_ns = std::max(std::bit_floor(elapsed_ns / kStepsPerRun), kShortestStepNs);
  if (step_ns != step_ns_ || time_ns / step_ns != step_) write_groups();
  step_ns_ = step_ns;
  step_ = time_ns / step_ns;

  const Sample& row = block.row;
  const auto [entry, is_new] =
      groups_.try_emplace({row.thread, row.stack, row.end, row.time_ns / step_ns}, Group{row});
  Group& group = entry->second;
  const auto since_row = [&](uint64_t ns) {
    return static_cast<double>(static_cast<int64_t>(ns - group.row.time_ns));
  };
  group.row.count += !is_new;
  group.bytes += block.bytes();
  group.blocks += block.is_counted ? 0 : block.scale;
  group.start_sum += block.bytes() * since_row(row.time_ns);
  group.end_sum += block.bytes() * since_row(time_ns);
}

void Ledger::write_groups() {
  for (auto& [key, group] : groups_) {
    // Blocks that came and went within one step were not all live at once.
    if (std::get<uint64_t>(key) != step_ || group.row.count == 1)
      group.row.duration_ns = whole((group.end_sum - group.start_sum) / group.bytes);
    const double shift_ns = group.start_sum / group.bytes;
    group.row.time_ns += shift_ns < 0 ? -whole(-shift_ns) : whole(shift_ns);
    write_allocated(group.row, group.bytes, group.blocks);
  }
  groups_.clear();
}

void Ledger::write_allocated(Sample row, double bytes, double blocks) {
  write(row, EventKind::AllocatedBytes, bytes);
  // Rounding each alone would always make 1.3 blocks into 1.
  const auto rounded = static_cast<double>(whole(blocks + count_carry_));
  count_carry_ = std::clamp(count_carry_ + blocks - rounded, -0.5, 0.5);
  row.duration_ns = 0;
  if (rounded != 0) write(row, EventKind::Allocations, rounded);
}

void Ledger::write(Sample row, EventKind kind, double weight) {
  row.event = static_cast<EventId>(first_event_ + (std::ranges::find(kHeapKinds, kind) - kHeapKinds.begin()));
  row.weight = whole(weight);
  rows_.push_back(row);
}

}  // namespace scorch::heap
