#pragma once

// The parts of pprof's profile.proto that scorch uses. Text is an index into `strings`, not yet checked.

#include <cstdint>
#include <string_view>
#include <vector>

namespace scorch::importers::pprof {

struct ValueType {
  uint64_t type = 0, unit = 0;
};
struct Mapping {
  uint64_t id = 0, file = 0, build_id = 0;
};
struct Line {
  uint64_t function = 0, line = 0;
};
struct Location {
  uint64_t id = 0, mapping = 0, address = 0;
  std::vector<Line> lines;  // innermost first
};
struct Function {
  uint64_t id = 0, name = 0, system_name = 0, file = 0;
};
struct Label {
  uint64_t key = 0, text = 0, number = 0;
};
struct Sample {
  std::vector<uint64_t> locations;  // leaf first
  std::vector<uint64_t> values;     // one for each sample type
  std::vector<Label> labels;
};

struct Message {
  std::vector<ValueType> sample_types;
  std::vector<std::string_view> samples;  // for decode_sample
  std::vector<Mapping> mappings;
  std::vector<Location> locations;
  std::vector<Function> functions;
  std::vector<std::string_view> strings;
  ValueType period_type;
  uint64_t time_ns = 0, duration_ns = 0, period = 0, default_sample_type = 0;
};

// These borrow the bytes, and throw Error.
Message decode(std::string_view bytes);
void decode_sample(std::string_view bytes, Sample& sample);

}  // namespace scorch::importers::pprof
