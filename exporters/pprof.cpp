#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <protozero/pbf_writer.hpp>

#include "gzip.h"
#include "numbering.h"
#include "scorch/base/text.h"
#include "scorch/exporters/formats.h"
#include "scorch/profile/builder.h"
#include "scorch/profile/quality.h"
#include "weights.h"

namespace scorch {
namespace {

using namespace exporters;
using protozero::pbf_writer;

// Field numbers from pprof's profile.proto.
struct ProfileField {
  enum { SampleType = 1, Sample, Mapping, Location, Function, StringTable };
  enum { Time = 9, Duration, PeriodType, Period, Comment };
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

// What one thread spent in one stack.
struct StackSum {
  ThreadId thread{};
  StackId stack{};
  uint64_t samples = 0;
  uint64_t weight = 0;
};

std::vector<StackSum> sum_stacks(const Profile& profile, EventId event) {
  std::vector<StackSum> sums;
  absl::flat_hash_map<std::pair<ThreadId, StackId>, size_t> rows;
  uint64_t total = 0;
  for (const Sample& sample : profile.samples) {
    if (sample.event != event) continue;
    const size_t row = rows.try_emplace({sample.thread, sample.stack}, sums.size()).first->second;
    if (row == sums.size()) sums.push_back({sample.thread, sample.stack});
    sums[row].samples += sample.count;
    sums[row].weight += sample.weight;
    total += sample.weight;
  }
  if (total > INT64_MAX) fail("the weights add up to more than pprof's 63 bits\nchoose another format");
  return sums;
}

// A pprof location is a real frame with the functions inlined into it. `chains` keeps each as a stack.
class Locations {
 public:
  struct Step {
    StackId chain;
    StackId rest;  // the stack that calls the chain's real frame
  };

  explicit Locations(const Profile& profile) : steps_(profile.stacks.size()) {
    Table<FrameId, StackId> alone(profile.frames.size());
    for (size_t index = 1; index < profile.stacks.size(); ++index) {
      const auto id = static_cast<StackId>(index);
      const auto [caller, frame] = profile.stacks[id];
      if (profile.frames[frame].inlined && caller != StackId::Empty &&
          is_code(profile.frames[profile.stacks[caller].frame].kind)) {
        steps_[id] = {chains_.intern(steps_[caller].chain, frame), steps_[caller].rest};
      } else {
        if (alone[frame] == StackId::Empty) alone[frame] = chains_.intern(StackId::Empty, frame);
        steps_[id] = {alone[frame], caller};
      }
    }
  }

  const Step& step(StackId stack) const { return steps_[stack]; }
  const Table<StackId, StackNode>& chains() { return chains_.profile().stacks; }

 private:
  ProfileBuilder chains_;
  Table<StackId, Step> steps_;
};

class PprofWriter {
 public:
  PprofWriter(const Profile& profile, EventId event) : profile_(profile), event_(event) {}

  std::string encode() && {
    for (const StackSum& sum : sum_stacks(profile_, event_)) write_sample(sum);
    for (const StackId chain : used_chains_.used()) write_location(chain);
    write_mappings();
    write_run();
    const StringTable& strings = strings_.profile().strings;
    for (size_t id = 0; id < strings.size(); ++id) {
      message_.add_string(ProfileField::StringTable, printable(strings[static_cast<StringId>(id)]));
    }
    return std::move(bytes_);
  }

 private:
  struct MappingUse {
    uint64_t last_address = 0;
    bool has_lines = false;
    size_t locations = 0;
  };

  uint64_t string(std::string_view text) { return index_of(strings_.intern(text)); }
  uint64_t string(StringId id) { return string(profile_.strings[id]); }
  // For such an event the weight is itself the number of samples.
  bool counts_samples() const { return profile_.events[event_].unit == Unit::Samples; }

  void write_sample(const StackSum& sum) {
    pbf_writer sample(message_, ProfileField::Sample);
    {
      protozero::packed_field_uint32 ids(sample, SampleField::Locations);
      for (StackId stack = sum.stack; stack != StackId::Empty; stack = locations_.step(stack).rest) {
        ids.add_element(used_chains_(locations_.step(stack).chain) + 1);
      }
    }
    const uint64_t values[] = {sum.samples, sum.weight};
    sample.add_packed_uint64(SampleField::Values, values + (counts_samples() ? 1 : 0), std::end(values));

    const auto label = [&](std::string_view key, int field, uint64_t value) {
      pbf_writer entry(sample, SampleField::Label);
      entry.add_uint64(LabelField::Key, string(key));
      entry.add_uint64(field, value);
    };
    const Thread& thread = profile_.threads[sum.thread];
    if (thread.name != StringId::Empty) label("thread", LabelField::Text, string(thread.name));
    if (thread.process_name != StringId::Empty)
      label("process", LabelField::Text, string(thread.process_name));
    if (thread.pid > 0) label("pid", LabelField::Number, thread.pid);
    if (thread.tid > 0) label("tid", LabelField::Number, thread.tid);
  }

  uint64_t function_id(const Frame& frame) {
    const auto [entry, is_new] = functions_.try_emplace({frame.function, frame.file}, functions_.size() + 1);
    if (is_new) {
      // No system name: pprof would take it for a symbol to demangle again, and cut the parameters.
      pbf_writer function(message_, ProfileField::Function);
      function.add_uint64(FunctionField::Id, entry->second);
      function.add_uint64(FunctionField::Name, string(frame.function));
      function.add_uint64(FunctionField::File, string(frame.file));
    }
    return entry->second;
  }

  void write_location(StackId chain) {
    std::string bytes;
    pbf_writer location(bytes);
    location.add_uint64(LocationField::Id, used_chains_(chain) + 1);
    const Frame* host = nullptr;
    bool has_lines = false;
    do {
      const StackNode& link = locations_.chains()[chain];
      host = &profile_.frames[link.frame];
      has_lines |= host->line != 0;
      pbf_writer line(location, LocationField::Line);
      line.add_uint64(LineField::Function, function_id(*host));
      line.add_uint64(LineField::Line, host->line);
      chain = link.caller;
    } while (chain != StackId::Empty);
    if (host->module != ModuleId::None && is_code(host->kind)) {
      location.add_uint64(LocationField::Mapping, used_modules_(host->module) + 1);
      location.add_uint64(LocationField::Address, host->address);
      MappingUse& use = mapping_uses_[host->module];
      use = {std::max(use.last_address, host->address), use.has_lines || has_lines, use.locations + 1};
    }
    message_.add_message(ProfileField::Location, bytes);
  }

  // pprof takes the first mapping for the program. Addresses are the files' own, so each mapping starts at 0.
  void write_mappings() {
    std::vector<ModuleId> modules = used_modules_.used();
    std::stable_sort(modules.begin(), modules.end(), [&](ModuleId a, ModuleId b) {
      return mapping_uses_[a].locations > mapping_uses_[b].locations;
    });
    std::stable_partition(modules.begin(), modules.end(), [&](ModuleId id) {
      const std::string_view path = profile_.strings[profile_.modules[id].path];
      return path.starts_with('/') && !path.ends_with(".map") && !path.ends_with(".ko") &&
             base_name(path).find(".so") == std::string_view::npos;
    });
    for (const ModuleId id : modules) {
      const MappingUse& use = mapping_uses_[id];
      pbf_writer mapping(message_, ProfileField::Mapping);
      mapping.add_uint64(MappingField::Id, used_modules_(id) + 1);
      mapping.add_uint64(MappingField::Limit, std::max(use.last_address, use.last_address + 1));
      mapping.add_uint64(MappingField::File, string(profile_.modules[id].path));
      mapping.add_uint64(MappingField::BuildId, string(profile_.modules[id].build_id));
      mapping.add_bool(MappingField::HasFunctions, true);
      for (const int field :
           {MappingField::HasFiles, MappingField::HasLines, MappingField::HasInlineFrames}) {
        mapping.add_bool(field, use.has_lines);
      }
    }
  }

  // Profile stores know time by the names "cpu" and "wall".
  std::string weight_type() const {
    const Event& event = profile_.events[event_];
    const bool is_clock = event.name.starts_with("cpu-clock") || event.name.starts_with("task-clock");
    if (event.unit != Unit::Nanoseconds || !is_clock) return whole_weight_name(event);
    const bool waits = std::any_of(profile_.frames.begin(), profile_.frames.end(),
                                   [](const Frame& frame) { return frame.kind == FrameKind::Waiting; });
    return waits ? "wall" : "cpu";
  }

  void write_run() {
    const Event& event = profile_.events[event_];
    const auto value_type = [&](int field, std::string_view type, std::string_view unit) {
      pbf_writer entry(message_, field);
      entry.add_uint64(ValueTypeField::Type, string(type));
      entry.add_uint64(ValueTypeField::Unit, string(unit));
    };
    const char* unit = event.unit == Unit::Nanoseconds ? "nanoseconds"
                       : event.unit == Unit::Bytes     ? "bytes"
                                                       : "count";
    if (!counts_samples()) value_type(ProfileField::SampleType, "samples", "count");
    for (const int field : {int{ProfileField::SampleType}, int{ProfileField::PeriodType}}) {
      value_type(field, weight_type(), unit);
    }
    message_.add_uint64(ProfileField::Period, usual_period(event));
    message_.add_uint64(ProfileField::Time, profile_.info.start_unix_ns);
    message_.add_uint64(ProfileField::Duration, profile_.info.duration_ns);
    for (const std::string& comment :
         {profile_.info.command, quality_line(measure_quality(profile_, event_))}) {
      if (!comment.empty()) message_.add_uint64(ProfileField::Comment, string(comment));
    }
  }

  const Profile& profile_;
  EventId event_;
  std::string bytes_;
  pbf_writer message_{bytes_};
  ProfileBuilder strings_;
  Locations locations_{profile_};
  Numbering<StackId> used_chains_{locations_.chains().size()};
  Numbering<ModuleId> used_modules_{profile_.modules.size()};
  Table<ModuleId, MappingUse> mapping_uses_ = Table<ModuleId, MappingUse>(profile_.modules.size());
  absl::flat_hash_map<std::pair<StringId, StringId>, uint64_t> functions_;
};

}  // namespace

void write_pprof(const Profile& profile, EventId event, Output& out) {
  out.write(gzip(PprofWriter(profile, event).encode()));
}

}  // namespace scorch
