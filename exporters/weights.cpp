#include "weights.h"

#include "scorch/base/clock.h"
#include "scorch/exporters/formats.h"

namespace scorch {

std::string exporters::whole_weight_name(const Event& event) {
  const std::string name = event.unit == Unit::Samples ? "samples"
                           : event.name.empty()        ? "events"
                                                       : event.name;
  return event.decimals == 0 ? name : name + "_x1" + std::string(event.decimals, '0');
}

uint64_t exporters::usual_period(const Event& event) {
  const bool is_paced_clock = event.unit == Unit::Nanoseconds && event.frequency_hz > 0;
  return is_paced_clock ? kNsPerSecond / event.frequency_hz : event.period;
}

void weigh_by_samples(Profile& profile, EventId event) {
  if (profile.events[event].unit == Unit::Samples) return;
  profile.events[event].unit = Unit::Samples;
  profile.events[event].period = 0;
  profile.events[event].decimals = 0;
  std::erase_if(profile.samples, [&](const Sample& row) { return row.event == event && row.count == 0; });
  for (Sample& sample : profile.samples) {
    if (sample.event == event) sample.weight = sample.count;
  }
}

}  // namespace scorch
