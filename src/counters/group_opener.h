#pragma once

#include <optional>

#include "kernel_group.h"

namespace scorch::counters {

struct OpenGroup {
  KernelGroup events;
  std::vector<size_t> counters;  // the counter that each event belongs to
  // For a task, the thread's position: its groups on the PMUs of a hybrid CPU take turns, and add up to one.
  std::optional<size_t> thread;
};

// Opens a group of counters everywhere that a target needs it, and records in the counters what it had to
// give up to do so: kernel mode, an event, or the grouping.
class GroupOpener {
 public:
  GroupOpener(std::vector<Counter>& counters, const Target& target, const std::vector<pid_t>& threads)
      : counters_(counters), target_(target), threads_(threads) {}

  std::vector<OpenGroup> open(const std::vector<size_t>& members, bool weak);

 private:
  struct Member {
    size_t counter;
    size_t encoding;
  };
  // The members that one PMU counts.
  struct Lane {
    std::vector<Member> members;
    const perf::Encoding* pmu = nullptr;  // null when the kernel picks it
  };
  struct Failure {
    Member member;
    int error;
    bool opens_alone;
  };

  std::vector<Lane> lanes(const std::vector<size_t>& members) const;
  std::vector<Place> places(const Lane& lane) const;
  perf_event_attr attr_of(Member member) const;
  std::optional<Failure> open_lane(const Lane& lane, std::vector<OpenGroup>& opened) const;
  bool gets_scheduled(const Lane& lane) const;
  void give_way(const Failure& failure);
  std::vector<OpenGroup> break_up(const std::vector<size_t>& members, bool weak);

  std::vector<Counter>& counters_;
  const Target& target_;
  const std::vector<pid_t>& threads_;
};

}  // namespace scorch::counters
