#include "scorch/base/proc_maps.h"

#include <algorithm>

#include "scorch/base/text.h"

namespace scorch {

std::vector<MapsLine> parse_maps(std::string_view text) {
  std::vector<MapsLine> lines;
  for (std::string_view rest : split(text, '\n')) {
    const auto take_until = [&rest](char separator) {
      const std::string_view field = rest.substr(0, rest.find(separator));
      rest.remove_prefix(std::min(field.size() + 1, rest.size()));
      return field;
    };
    const auto start = parse_integer<uint64_t>(take_until('-'), 16);
    const auto end = parse_integer<uint64_t>(take_until(' '), 16);
    const std::string_view access = take_until(' ');
    const auto offset = parse_integer<uint64_t>(take_until(' '), 16);
    take_until(' ');  // the device
    const auto inode = parse_integer<uint64_t>(take_until(' '));
    if (!start || !end || !offset || !inode || *end <= *start) continue;
    rest.remove_prefix(std::min(rest.find_first_not_of(' '), rest.size()));
    lines.push_back({*start, *end, access, *offset, *inode, rest});
  }
  return lines;
}

}  // namespace scorch
