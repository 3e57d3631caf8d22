#include "scorch/base/error.h"
#include "scorch/perf/event.h"
#include "scorch/perf/pmus.h"
#include "scorch/perf/targets.h"

// The input is tried as a list of events, of CPUs and of ids.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace scorch;
  static perf::Pmus pmus;
  const std::string_view text{reinterpret_cast<const char*>(data), size};
  const auto attempt = [](auto parse) {
    try {
      parse();
    } catch (const Error&) {
    }
  };
  attempt([&] {
    for (const perf::EventGroup& group : perf::parse_events(text, nullptr, pmus)) {
      for (const perf::Event& event : group.events) {
        const bool accounted_for =
            !event.encodings.empty() || !event.unsupported.empty() || event.tool != perf::ToolEvent::None;
        if (!accounted_for || perf::user_mode_name(event).size() <= event.name.size()) __builtin_trap();
      }
    }
  });
  attempt([&] { perf::parse_cpu_list(text); });
  attempt([&] { perf::parse_id_list(text); });
  return 0;
}
