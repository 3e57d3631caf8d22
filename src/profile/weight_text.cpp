#include "scorch/profile/weight_text.h"

#include "scorch/base/format.h"
#include "scorch/base/text.h"

namespace scorch {
namespace {

uint64_t scale_of(const Event& event) {
  uint64_t scale = 1;
  for (unsigned digit = 0; digit < event.decimals; ++digit) scale *= 10;
  return scale;
}

// ".25", or nothing for a whole number.
std::string fraction_text(const Event& event, uint64_t weight) {
  const uint64_t fraction = weight % scale_of(event);
  if (fraction == 0) return {};
  const std::string digits = formatted(".{:0{}}", fraction, unsigned{event.decimals});
  return digits.substr(0, digits.find_last_not_of('0') + 1);
}

}  // namespace

std::string weight_text(const Event& event, uint64_t weight) {
  const uint64_t whole = weight / scale_of(event);
  if (event.unit == Unit::Nanoseconds) return duration_text(weight_value(event, weight));
  if (event.unit == Unit::Bytes) return size_text(whole);
  if (event.unit == Unit::Samples && weight == scale_of(event)) return "1 sample";
  return grouped_digits(whole) + fraction_text(event, weight) + ' ' + printable(unit_name(event));
}

std::string weight_number(const Event& event, uint64_t weight) {
  return std::to_string(weight / scale_of(event)) + fraction_text(event, weight);
}

double weight_value(const Event& event, uint64_t weight) {
  return static_cast<double>(weight) / static_cast<double>(scale_of(event));
}

std::string unit_name(const Event& event) {
  if (event.unit == Unit::Nanoseconds) return "nanoseconds";
  if (event.unit == Unit::Bytes) return "bytes";
  if (event.unit == Unit::Samples) return "samples";
  return event.name.empty() ? "events" : event.name;
}

std::string event_title(const Event& event) {
  return event.kind == EventKind::WallTime ? "wall-clock time" : event.name;
}

std::string total_text(const Total& total) {
  if (total.unit == Unit::Nanoseconds) return duration_text(static_cast<double>(total.value));
  return total.unit == Unit::Bytes ? size_text(total.value) : grouped_digits(total.value);
}

std::string totals_line(const std::vector<Total>& totals) {
  std::string line;
  for (const Total& total : totals) {
    line += formatted("{}{} {}", line.empty() ? "" : ", ", printable(total.name), total_text(total));
  }
  return line;
}

std::string share_text(double share) {
  if (share == 0 || share == 1) return share == 0 ? "0%" : "100%";
  if (share > 0 && share < 0.0005) return "<0.1%";
  if (share >= 0.9995 && share < 1) return ">99.9%";
  return formatted("{:.1f}%", share * 100);
}

}  // namespace scorch
