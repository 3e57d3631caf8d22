#include "scorch/importers/pprof.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "markers.h"
#include "pprof_message.h"
#include "scorch/base/error.h"
#include "scorch/base/text.h"
#include "scorch/profile/builder.h"
#include "scorch/profile/function_name.h"
#include "scorch/profile/pprof_fields.h"

namespace scorch::importers {
namespace {

struct PprofUnit {
  std::string_view name;
  Unit unit = Unit::Events;
  uint64_t scale = 1;
};

PprofUnit unit_named(std::string_view name) {
  constexpr PprofUnit kUnits[] = {{"nanoseconds", Unit::Nanoseconds, 1},
                                  {"microseconds", Unit::Nanoseconds, 1'000},
                                  {"milliseconds", Unit::Nanoseconds, 1'000'000},
                                  {"seconds", Unit::Nanoseconds, 1'000'000'000},
                                  {"bytes", Unit::Bytes, 1},
                                  {"kilobytes", Unit::Bytes, 1 << 10},
                                  {"megabytes", Unit::Bytes, 1 << 20}};
  const auto* found = std::find_if(std::begin(kUnits), std::end(kUnits),
                                   [&](const PprofUnit& unit) { return unit.name == name; });
  return found == std::end(kUnits) ? PprofUnit{} : *found;
}

template <class Value>
const Value& row_with_id(const absl::flat_hash_map<uint64_t, Value>& rows, uint64_t id, const char* what) {
  const auto found = rows.find(id);
  if (found == rows.end())
    fail("this pprof file is damaged: it uses {} {}, which it does not define", what, id);
  return found->second;
}

class PprofImporter {
 public:
  explicit PprofImporter(Bytes file) : message_(pprof::decode(as_text(file))), file_bytes_(file.size()) {}

  Profile run() && {
    add_events();
    for (const pprof::Mapping& mapping : message_.mappings) mappings_[mapping.id] = &mapping;
    for (const pprof::Function& function : message_.functions) functions_[function.id] = &function;
    for (const pprof::Location& location : message_.locations) locations_[location.id] = frames_at(location);
    pprof::Sample sample;
    for (const std::string_view bytes : message_.samples) {
      pprof::decode_sample(bytes, sample);
      add_sample(sample);
    }
    Profile profile = std::move(builder_).finish();
    profile.info.timed = false;
    profile.info.start_unix_ns = message_.time_ns;
    profile.info.duration_ns = message_.duration_ns;
    apply_markers(profile);
    return profile;
  }

 private:
  struct Column {
    size_t index;    // in a sample's values
    uint64_t scale;  // from the file's unit to the event's
    uint64_t total = 0;
  };

  std::string_view text(uint64_t index) const {
    if (index >= message_.strings.size()) fail("this pprof file is damaged: it has no string {}", index);
    return message_.strings[index];
  }

  void add_events() {
    const auto& types = message_.sample_types;
    if (types.size() > Profile::kMaxEvents)
      fail("it has {} sample types, and the limit is {}", types.size(), Profile::kMaxEvents);
    // A CPU profile gives each stack's number of samples, then what they weigh.
    has_counts_ = types.size() == 2 && text(types[0].type).starts_with("sample");
    size_t first = types.size() - 1;
    for (size_t index = has_counts_ ? 1 : 0; index < types.size(); ++index) {
      if (message_.default_sample_type != 0 && text(types[index].type) == text(message_.default_sample_type))
        first = index;
    }
    add_event(first);
    for (size_t index = has_counts_ ? 1 : 0; index < types.size(); ++index)
      if (index != first) add_event(index);
  }

  void add_event(size_t index) {
    const pprof::ValueType& type = message_.sample_types[index];
    const PprofUnit unit = unit_named(text(type.unit));
    Event event{.name = std::string(text(type.type)), .unit = unit.unit};
    if (event.name == "samples") event.unit = Unit::Samples;
    if (event.name == "inuse_objects") event.name = "live-count";
    for (const auto& known : scorch::pprof::kKnownTypes) {
      const bool is_count = known.kind == EventKind::Allocations;
      if (known.sample_type != text(type.type) || is_count != (unit.unit == Unit::Events)) continue;
      event.name = known.event;
      event.kind = known.kind;
    }
    if (unit.unit != Unit::Events && text(message_.period_type.unit) == text(type.unit))
      event.period = message_.period * unit.scale;
    builder_.profile().events.add(event);
    columns_.push_back({index, unit.scale});
  }

  // Outermost first.
  std::vector<FrameId> frames_at(const pprof::Location& location) {
    Frame host{.address = location.address};
    std::string_view module;
    if (location.mapping != 0) {
      const pprof::Mapping& mapping = *row_with_id(mappings_, location.mapping, "mapping");
      module = text(mapping.file);
      host.module = builder_.intern(Module{builder_.intern(module), builder_.intern(text(mapping.build_id))});
      if (module.starts_with("[kernel")) host.kind = FrameKind::Kernel;
    }
    std::vector<FrameId> frames;
    for (auto line = location.lines.rbegin(); line != location.lines.rend(); ++line) {
      const pprof::Function& function = *row_with_id(functions_, line->function, "function");
      const std::string_view name = text(function.name != 0 ? function.name : function.system_name);
      if (name.empty()) continue;
      Frame frame = host;
      frame.function = builder_.intern(name.starts_with("_Z") ? function_name(name) : name);
      frame.kind = marker_kind(name).value_or(host.kind);
      frame.file = builder_.intern(text(function.file));
      frame.line = line->line <= UINT32_MAX ? static_cast<uint32_t>(line->line) : 0;
      frame.inlined = !frames.empty() && is_code(frame.kind);
      frames.push_back(builder_.intern(frame));
    }
    if (frames.empty()) {
      host.unnamed = true;
      host.function = builder_.intern(module.empty() ? "[unknown]" : bracketed(base_name(module)));
      frames.push_back(builder_.intern(host));
    }
    return frames;
  }

  ThreadId thread_of(const pprof::Sample& sample) {
    Thread thread;
    for (const pprof::Label& label : sample.labels) {
      const std::string_view key = text(label.key);
      const auto id = label.number <= INT32_MAX && label.text == 0 ? static_cast<int32_t>(label.number) : -1;
      if (key == "thread") thread.name = builder_.intern(text(label.text));
      if (key == "process") thread.process_name = builder_.intern(text(label.text));
      if (key == "pid") thread.pid = id;
      if (key == "tid") thread.tid = id;
    }
    return builder_.intern(thread);
  }

  StackId stack_of(const pprof::Sample& sample) {
    // One byte names a location, and one location may hold thousands of inlined calls.
    constexpr uint64_t kMostFramesForEachByte = 16;
    StackId stack{};
    for (auto id = sample.locations.rbegin(); id != sample.locations.rend(); ++id) {
      const std::vector<FrameId>& frames = row_with_id(locations_, *id, "location");
      if ((frames_met_ += frames.size()) / kMostFramesForEachByte > file_bytes_)
        fail("its stacks have more than {} frames for each of its bytes, which is the limit",
             kMostFramesForEachByte);
      for (const FrameId frame : frames) stack = builder_.intern(stack, frame);
    }
    return stack;
  }

  void add_sample(const pprof::Sample& source) {
    if (source.values.size() != message_.sample_types.size())
      fail("this pprof file is damaged: a sample has {} values for {} types", source.values.size(),
           message_.sample_types.size());
    if (std::any_of(source.values.begin(), source.values.end(),
                    [](uint64_t value) { return value > INT64_MAX; }))
      fail(
          "it has negative values, as the difference of two pprof files does\ngive the two files to scorch "
          "diff");
    Profile& profile = builder_.profile();
    Sample sample{.thread = thread_of(source), .stack = stack_of(source)};
    for (size_t index = 0; index < columns_.size(); ++index) {
      Column& column = columns_[index];
      sample.event = static_cast<EventId>(index);
      if (__builtin_mul_overflow(source.values[column.index], column.scale, &sample.weight) ||
          __builtin_add_overflow(column.total, sample.weight, &column.total))
        fail("its values add up to more than 64 bits hold");
      const Event& event = profile.events[sample.event];
      const uint64_t count = has_counts_                   ? source.values[0]
                             : event.unit == Unit::Samples ? sample.weight
                             : event.period != 0 ? std::max<uint64_t>(sample.weight / event.period, 1)
                                                 : 1;
      sample.count = static_cast<uint32_t>(std::min<uint64_t>(count, UINT32_MAX));
      if (sample.weight > 0) profile.samples.push_back(sample);
    }
  }

  const pprof::Message message_;
  const uint64_t file_bytes_;
  ProfileBuilder builder_;
  std::vector<Column> columns_;  // by event
  bool has_counts_ = false;
  uint64_t frames_met_ = 0;
  absl::flat_hash_map<uint64_t, const pprof::Mapping*> mappings_;
  absl::flat_hash_map<uint64_t, const pprof::Function*> functions_;
  absl::flat_hash_map<uint64_t, std::vector<FrameId>> locations_;
};

}  // namespace

Profile read_pprof(Bytes file) { return PprofImporter(file).run(); }

}  // namespace scorch::importers
