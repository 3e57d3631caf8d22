#include "version1.h"

#include <algorithm>

namespace scorch::capture {
namespace {

// As in "cpu-clock:u" and "cpu-clock/freq=99/k".
bool names_a_mode(std::string_view event) {
  const size_t modifiers = event.find_last_of(":/");
  return modifiers != event.npos && event.find_first_of("ukhUK", modifiers) != event.npos;
}

// Without privilege every clock has ":u" in its name, and all were accounted.
Session upgraded(Session session) {
  const auto is_clock = [](const EventInfo& event) { return event.unit == Unit::Nanoseconds; };
  const auto is_whole = [&](const EventInfo& event) { return is_clock(event) && !names_a_mode(event.name); };
  const bool has_whole = std::any_of(session.events.begin(), session.events.end(), is_whole);
  for (EventInfo& event : session.events) {
    if (is_clock(event)) event.kind = EventKind::CpuTime;
    event.accounted = has_whole ? is_whole(event) : is_clock(event);
  }
  return session;
}

// Only chains that reached the root were kept beside a stack copy.
Sample upgraded(Sample sample) {
  if (sample.registers != nullptr && !sample.user_chain.empty()) sample.chain_end = StackEnd::Inferred;
  return sample;
}

End upgraded(End end) {
  for (Total& total : end.totals) {
    if (total.name == "peak-rss") total.combine = Combine::Max;
  }
  return end;
}

}  // namespace

void Version1Upgrader::write(const Record& record) {
  std::visit(
      [&](const auto& fields) {
        if constexpr (requires { upgraded(fields); })
          next_.write(upgraded(fields));
        else
          next_.write(record);
      },
      record);
}

}  // namespace scorch::capture
