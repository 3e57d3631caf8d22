#pragma once

// What reading and writing pprof files share.

#include <string_view>

#include "scorch/base/total.h"

namespace scorch::pprof {

// Field numbers from pprof's profile.proto.
struct ProfileField {
  enum { SampleType = 1, Sample, Mapping, Location, Function, StringTable };
  enum { Time = 9, Duration, PeriodType, Period, Comment, DefaultSampleType };
};
struct ValueTypeField {
  enum { Type = 1, Unit };
};
struct SampleField {
  enum { Locations = 1, Values, Label };
};
struct LabelField {
  enum { Key = 1, Text, Number };
};
struct MappingField {
  enum { Id = 1, Start, Limit, Offset, File, BuildId, HasFunctions, HasFiles, HasLines, HasInlineFrames };
};
struct LocationField {
  enum { Id = 1, Mapping, Address, Line };
};
struct LineField {
  enum { Function = 1, Line };
};
struct FunctionField {
  enum { Id = 1, Name, SystemName, File };
};

// The names by which pprof's viewers and stores know a kind of weight, and scorch's own.
struct KnownType {
  EventKind kind;
  std::string_view sample_type, event;
};
inline constexpr KnownType kKnownTypes[] = {{EventKind::CpuTime, "cpu", "cpu-clock"},
                                            {EventKind::WallTime, "wall", "cpu-clock"},
                                            {EventKind::WaitTime, "delay", "delay"},
                                            {EventKind::AllocatedBytes, "alloc_space", "alloc-bytes"},
                                            {EventKind::Allocations, "alloc_objects", "alloc-count"},
                                            {EventKind::LiveBytes, "inuse_space", "live-bytes"},
                                            {EventKind::PeakBytes, "peak_space", "peak-bytes"}};

}  // namespace scorch::pprof
