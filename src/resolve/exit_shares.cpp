#include "exit_shares.h"

#include <algorithm>

namespace scorch {

std::vector<uint64_t> share_among_exits(std::span<const UnreadEnd> ends, uint64_t sum_ns,
                                        bool includes_teardown) {
  std::vector<uint64_t> shares;
  uint64_t left_ns = sum_ns;
  const auto take = [&left_ns](uint64_t ns) {
    left_ns -= std::min(ns, left_ns);
    return ns;
  };
  const auto wanted_ns = [&](size_t index) {
    return std::max(std::min(ends[index].expected_ns, ends[index].most_ns), shares[index]) - shares[index];
  };

  double all_wanted_ns = 0;
  for (size_t index = 0; index < ends.size(); ++index) {
    shares.push_back(take(std::min(ends[index].sampled_ns, ends[index].most_ns)));
    all_wanted_ns += static_cast<double>(wanted_ns(index));
  }
  const double part = std::min(static_cast<double>(left_ns) / std::max(all_wanted_ns, 1.0), 1.0);
  for (size_t index = 0; index < ends.size(); ++index)
    shares[index] += take(static_cast<uint64_t>(part * static_cast<double>(wanted_ns(index))));
  for (size_t index = 0; index < ends.size(); ++index) {
    const uint64_t equal_ns = left_ns / (ends.size() - index);
    const uint64_t room_ns = ends[index].most_ns - std::min(shares[index], ends[index].most_ns);
    shares[index] += take(includes_teardown ? equal_ns : std::min(equal_ns, room_ns));
  }
  return shares;
}

}  // namespace scorch
