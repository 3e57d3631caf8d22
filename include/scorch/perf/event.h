#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace scorch::perf {

// What to hand to perf_event_open for an event on one PMU.
struct Encoding {
  perf_event_attr attr{};  // size, type, configs, modifiers, and a period or frequency if the name gave one
  std::string pmu;         // empty where the kernel picks it
  std::vector<int> cpus;   // the only CPUs on which it opens; empty for all
  bool cpu_wide_only = false;  // an uncore PMU, which cannot follow a task
};

// Figures that scorch supplies itself, in nanoseconds.
enum class ToolEvent : uint8_t { None, Duration, UserTime, SystemTime };
inline constexpr std::pair<std::string_view, ToolEvent> kToolEvents[] = {
    {"duration_time", ToolEvent::Duration},
    {"user_time", ToolEvent::UserTime},
    {"system_time", ToolEvent::SystemTime}};

constexpr std::string_view tool_event_name(ToolEvent tool) {
  for (const auto& [name, named] : kToolEvents) {
    if (named == tool) return name;
  }
  return {};
}

struct Event {
  std::string name;  // as typed, with its modifiers; or its name= term
  // One for each PMU that counts it: several on hybrid CPUs and for uncore boxes. None for a tool event, and
  // none when `unsupported` says why this machine lacks it.
  std::vector<Encoding> encodings;
  std::string unsupported;
  ToolEvent tool = ToolEvent::None;
  double scale = 1;  // a count times this is in `unit`
  std::string unit;
  bool modes_chosen = false;     // it has :u, :k or :h, so it must not fall back to user mode
  bool most_precise = false;     // :P, so lower precise_ip until it opens
  bool some_cores_only = false;  // it leaves out a kind of core of a hybrid CPU

  // Whether it is this generic event, on whichever PMU.
  bool is(uint32_t type, uint64_t config) const;
  bool is_clock() const;
  // Context switches and migrations happen in the kernel, so with exclude_kernel they read a false 0.
  bool is_scheduler_event() const;
};

// An event outside braces is a group of one.
struct EventGroup {
  std::vector<Event> events;
  bool weak = false;
};

// A model-specific event on one PMU.
struct ModelEvent {
  std::string pmu;    // "cpu" stands for every core PMU
  std::string terms;  // as between the slashes of pmu/.../
  double scale = 1;
  std::string unit;
  std::string unsupported;  // if set, the name is real but belongs to another CPU
};

// Names beyond the kernel's own. It is asked only about names that nothing else knows.
class ModelEvents {
 public:
  virtual ~ModelEvents() = default;
  // The name is in lower case.
  virtual std::vector<ModelEvent> find(const std::string& name) = 0;
  virtual std::vector<std::string> names() = 0;
};

class Pmus;

// Parses a list such as "cycles:u,{r1a8,cpu/event=0x3c/}:W,sched:sched_switch,". Throws UsageError for bad
// syntax and, with suggestions, for an unknown name.
std::vector<EventGroup> parse_events(std::string_view text, ModelEvents* model = nullptr);
std::vector<EventGroup> parse_events(std::string_view text, ModelEvents* model, Pmus& pmus);

// Exactly one event, as a formula names it. An unknown name makes it unsupported, and costs no suggestions.
Event parse_event(std::string_view text, ModelEvents* model, Pmus& pmus);

// "cycles" gives "cycles:u", "cycles:p" gives "cycles:pu" and "cpu/event=1/" gives "cpu/event=1/u".
std::string user_mode_name(const Event& event);

}  // namespace scorch::perf
