#pragma once

#include <array>
#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "scorch/capture/records.h"
#include "scorch/profile/profile.h"

namespace scorch::heap {

// What --heap adds to a recording. Its samples belong to the first. `interval` is 0 unless the user chose
// one.
std::vector<capture::EventInfo> heap_events(uint64_t interval);
// The index of the first of them, if they are there.
std::optional<uint8_t> first_heap_event(std::span<const capture::EventInfo> events);

// Follows the sampled allocations, and makes the rows of the heap events, as docs/heap.md describes them.
class Ledger {
 public:
  // `rows` is borrowed. Its times are on the recording's clock.
  Ledger(uint8_t first_event, uint64_t start_ns, std::vector<Sample>& rows)
      : first_event_(first_event), start_ns_(start_ns), rows_(rows) {}

  // Takes a resolved sample if it is an allocation's stack, and then gives true.
  bool take_stack(const Sample& row);
  void allocate(const capture::Allocation& allocation);
  void release(const capture::Release& release);

  enum class Ending : uint8_t { Exec, Exit };
  // What the process still had is freed by an exec, and leaked by an exit.
  void end_process(int32_t pid, uint64_t time_ns, Ending ending);
  // Writes the rest. Nothing may follow.
  void settle(uint64_t time_ns);

 private:
  struct Block {
    Sample row;  // when and where it was allocated
    uint64_t serial;
    uint64_t size;
    double scale;             // how many such blocks it stands for
    bool is_counted = false;  // it is what is left of one that has already added to the count

    double bytes() const { return scale * static_cast<double>(size); }
    double variance() const { return bytes() * (bytes() - static_cast<double>(size)); }
  };
  using Heap = std::map<uint64_t, Block>;  // by address

  // Freed blocks that share a thread, a stack, and the steps of time in which they began and ended.
  struct Group {
    Sample row;
    double bytes = 0;
    double blocks = 0;
    double start_sum = 0;  // these two are from row.time_ns, and weighted by bytes
    double end_sum = 0;
  };
  using GroupKey = std::tuple<ThreadId, StackId, StackEnd, uint64_t>;

  double cautious_live_bytes() const;
  void mark_peak(uint64_t time_ns);
  void add_live(Heap& heap, uint64_t address, const Block& block);
  void remove_live(const Block& block);
  void release_range(Heap& heap, uint64_t start, uint64_t end, uint64_t time_ns);
  void free_block(const Block& block, uint64_t time_ns);
  void leak_block(const Block& block, uint64_t time_ns);
  void write_groups();
  void write_allocated(Sample row, double bytes, double blocks);
  void write(Sample row, EventKind kind, double weight);

  const uint8_t first_event_;
  const uint64_t start_ns_;
  std::vector<Sample>& rows_;

  std::optional<Sample> stack_;  // for the allocation that follows
  std::unordered_map<int32_t, Heap> heaps_;
  uint64_t serial_ = 0;
  double live_bytes_ = 0;
  double live_variance_ = 0;

  double peak_bound_ = 0;  // the most that cautious_live_bytes() has been
  double peak_bytes_ = 0;
  uint64_t peak_ns_ = 0;
  uint64_t peak_serial_ = 0;
  std::vector<Block> gone_since_peak_;

  uint64_t step_ns_ = 0;
  uint64_t step_ = 0;  // in which the groups' blocks ended
  std::map<GroupKey, Group> groups_;
  double count_carry_ = 0;
};

}  // namespace scorch::heap
