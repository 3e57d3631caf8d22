#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace scorch {

// Counts events in regions of this program's own code: on the thread that constructs it, and on the threads
// and processes that this thread starts afterwards. One thread at a time may use it.
//
//   scorch::CounterGroup counters{"task-clock,page-faults"};
//   { auto region = counters.measure(); work(); }
//   std::optional<double> faults = counters.value("page-faults");
class CounterGroup {
  class State;

 public:
  // Counts while it exists. It must not outlive its group.
  class [[nodiscard]] Region {
   public:
    Region(Region&& other) noexcept;
    Region& operator=(Region&&) = delete;
    ~Region();

   private:
    friend class CounterGroup;
    explicit Region(State& state);
    State* state_;
  };

  // The events are spelt as for `scorch stat -e`. Those outside braces form one group, which falls apart if
  // it does not fit. Throws std::runtime_error for bad syntax or an unknown name, but not for an event that
  // this machine cannot count.
  explicit CounterGroup(std::string_view events);
  CounterGroup(CounterGroup&&) noexcept;
  CounterGroup& operator=(CounterGroup&&) noexcept;
  ~CounterGroup();

  // Regions add up, and may nest.
  Region measure();
  // Sets every count back to 0.
  void reset();

  // As they were given. Each function below takes one of these, in any letter case, and throws
  // std::runtime_error for any other.
  std::vector<std::string> names() const;
  // Clocks are in nanoseconds. Scaled up if the event was multiplexed; empty if it could not be counted.
  std::optional<double> value(std::string_view name) const;
  // The share of the regions' time in which the event had a counter: below 1, value() is an estimate.
  double running_share(std::string_view name) const;
  // Whether it leaves out the kernel, for lack of privilege.
  bool is_user_only(std::string_view name) const;
  // Why value() is empty; otherwise empty itself.
  std::string problem(std::string_view name) const;

 private:
  std::unique_ptr<State> state_;
};

}  // namespace scorch
