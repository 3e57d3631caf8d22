#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <protozero/pbf_writer.hpp>

#include "gzip.h"
#include "numbering.h"
#include "pprof_locations.h"
#include "pprof_samples.h"
#include "scorch/base/text.h"
#include "scorch/exporters/formats.h"
#include "scorch/profile/builder.h"
#include "scorch/profile/pprof_fields.h"
#include "scorch/profile/quality.h"
#include "weights.h"

namespace scorch {
namespace {

using namespace exporters;
using namespace pprof;
using protozero::pbf_writer;

std::string sample_type_of(const Event& event) {
  for (const KnownType& known : kKnownTypes)
    if (known.kind == event.kind && event.unit != Unit::Samples) return std::string(known.sample_type);
  return whole_weight_name(event);
}

class PprofWriter {
 public:
  PprofWriter(const Profile& profile, EventId event, Output& out)
      : profile_(profile), event_(event), gzip_(out) {}

  void write() {
    const StackSums sums(profile_, types_);
    for (size_t row = 0; row < sums.rows.size(); ++row) {
      write_sample(sums.rows[row].first, sums.rows[row].second, &sums.values[row * types_.size()]);
      gzip_.write_if_full();
    }
    for (size_t index = 0; index < locations_.used().size(); ++index) {
      write_location(index + 1, locations_.used()[index]);
      gzip_.write_if_full();
    }
    write_mappings();
    write_run();
    const StringTable& strings = strings_.profile().strings;
    for (size_t id = 0; id < strings.size(); ++id) {
      message_.add_string(ProfileField::StringTable, printable(strings[static_cast<StringId>(id)]));
      gzip_.write_if_full();
    }
    gzip_.finish();
  }

 private:
  struct MappingUse {
    uint64_t last_address = 0;
    bool has_lines = false;
    size_t locations = 0;
  };

  uint64_t string(std::string_view text) { return index_of(strings_.intern(text)); }
  uint64_t string(StringId id) {
    if (string_ids_[id] == 0) string_ids_[id] = static_cast<uint32_t>(string(profile_.strings[id]));
    return string_ids_[id];
  }

  const std::string& labels_of(ThreadId id) {
    std::optional<std::string>& bytes = labels_[id];
    if (bytes) return *bytes;
    pbf_writer sample(bytes.emplace());
    const auto label = [&](std::string_view key, int field, uint64_t value) {
      pbf_writer entry(sample, SampleField::Label);
      entry.add_uint64(LabelField::Key, string(key));
      entry.add_uint64(field, value);
    };
    const Thread& thread = profile_.threads[id];
    if (thread.name != StringId::Empty) label("thread", LabelField::Text, string(thread.name));
    if (thread.process_name != StringId::Empty)
      label("process", LabelField::Text, string(thread.process_name));
    if (thread.pid > 0) label("pid", LabelField::Number, thread.pid);
    if (thread.tid > 0) label("tid", LabelField::Number, thread.tid);
    return *bytes;
  }

  void write_sample(ThreadId thread, StackId stack, const uint64_t* values) {
    part_.clear();
    pbf_writer sample(part_);
    if (const std::string_view ids = locations_.encode(stack); !ids.empty())
      sample.add_bytes(SampleField::Locations, ids.data(), ids.size());
    sample.add_packed_uint64(SampleField::Values, values, values + types_.size());
    message_.add_bytes_vectored(ProfileField::Sample, part_, labels_of(thread));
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

  void write_location(uint64_t id, StackId chain) {
    part_.clear();
    pbf_writer location(part_);
    location.add_uint64(LocationField::Id, id);
    const Frame* host = nullptr;
    bool has_lines = false;
    do {
      const StackNode& link = locations_.link(chain);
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
    message_.add_message(ProfileField::Location, part_);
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

  void write_type(int field, const Event& event) {
    pbf_writer entry(message_, field);
    entry.add_uint64(ValueTypeField::Type, string(sample_type_of(event)));
    entry.add_uint64(ValueTypeField::Unit, string(event.unit == Unit::Nanoseconds ? "nanoseconds"
                                                  : event.unit == Unit::Bytes     ? "bytes"
                                                                                  : "count"));
  }

  void write_run() {
    const Event& event = profile_.events[event_];
    if (types_.has_counts) write_type(ProfileField::SampleType, {.unit = Unit::Samples});
    for (const Event* written : types_.events) write_type(ProfileField::SampleType, *written);
    if (types_.events.size() > 1)
      message_.add_uint64(ProfileField::DefaultSampleType, string(sample_type_of(event)));
    write_type(ProfileField::PeriodType, event);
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
  const SampleTypes types_{profile_, event_};
  GzipWriter gzip_;
  pbf_writer message_{gzip_.pending};
  std::string part_;
  ProfileBuilder strings_;
  Table<StringId, uint32_t> string_ids_ = Table<StringId, uint32_t>(profile_.strings.size());
  Table<ThreadId, std::optional<std::string>> labels_ =
      Table<ThreadId, std::optional<std::string>>(profile_.threads.size());
  PprofLocations locations_{profile_};
  Numbering<ModuleId> used_modules_{profile_.modules.size()};
  Table<ModuleId, MappingUse> mapping_uses_ = Table<ModuleId, MappingUse>(profile_.modules.size());
  absl::flat_hash_map<std::pair<StringId, StringId>, uint64_t> functions_;
};

}  // namespace

void write_pprof(const Profile& profile, EventId event, Output& out) {
  PprofWriter(profile, event, out).write();
}

}  // namespace scorch
