#include "pprof_locations.h"

#include <protozero/varint.hpp>

namespace scorch::exporters {

// Returns how many bytes are in use after it.
size_t PprofLocations::put_id(const Level& level) {
  if (index_of(level.chain) >= id_of_chain_.size()) id_of_chain_.resize(2 * index_of(level.chain));
  uint32_t& id = id_of_chain_[level.chain];
  if (id == 0) {
    used_.push_back(level.chain);
    id = static_cast<uint32_t>(used_.size());
  }
  const size_t bytes = level.outer_bytes + static_cast<size_t>(protozero::length_of_varint(id));
  if (bytes > ids_.size()) ids_.insert(0, bytes, '\0');
  protozero::add_varint_to_buffer(&ids_[ids_.size() - bytes], id);
  return bytes;
}

std::string_view PprofLocations::encode(StackId stack) {
  levels_.resize(path_.move_to(stack));
  for (size_t depth = levels_.size(); depth < path_.size(); ++depth) {
    const FrameId frame = path_.frame(depth);
    if (depth > 0 && profile_.frames[frame].inlined &&
        is_code(profile_.frames[path_.frame(depth - 1)].kind)) {
      levels_.push_back({chains_.intern(levels_.back().chain, frame), levels_.back().outer_bytes});
      continue;
    }
    if (lone_chains_[frame] == StackId::Empty) lone_chains_[frame] = chains_.intern(StackId::Empty, frame);
    levels_.push_back({lone_chains_[frame], depth == 0 ? 0 : put_id(levels_.back())});
  }
  const size_t bytes = levels_.empty() ? 0 : put_id(levels_.back());
  return std::string_view(ids_).substr(ids_.size() - bytes);
}

}  // namespace scorch::exporters
