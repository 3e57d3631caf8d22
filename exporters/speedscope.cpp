#include "numbering.h"
#include "scorch/base/json_writer.h"
#include "scorch/exporters/formats.h"
#include "scorch/profile/quality.h"
#include "scorch/profile/weight_text.h"
#include "timelines.h"

namespace scorch {
namespace {

using namespace exporters;

// speedscope tells frames apart by their index, so there is one for each function and not for each address.
class SpeedscopeWriter {
 public:
  SpeedscopeWriter(const Profile& profile, EventId event, Output& out)
      : profile_(profile), event_(event), json_(out) {}

  void write() {
    std::vector<Timeline> timelines = split_by_thread(profile_, event_);
    // The viewer refuses a file without a profile.
    if (timelines.empty()) timelines.emplace_back();
    const std::string quality = quality_line(measure_quality(profile_, event_));
    const std::string& command = profile_.info.command;
    json_.object([&] {
      json_.field("$schema", "https://www.speedscope.app/file-format-schema.json");
      json_.field("exporter", "scorch");
      json_.field("name", command.empty() ? quality : formatted("{} ({})", command, quality));
      json_.field("activeProfileIndex", 0);
      json_.array("profiles", timelines, [&](const Timeline& timeline) { write_timeline(timeline); });
      json_.object("shared", [&] {
        json_.array("frames", functions_.used(), [&](StringId function) { write_function(function); });
      });
    });
  }

 private:
  std::string title_of(const Timeline& timeline) const {
    if (timeline.samples.empty()) return "no samples";
    const Thread& thread = profile_.threads[timeline.thread];
    std::string title(thread.name == StringId::Empty ? "all" : profile_.strings[thread.name]);
    if (thread.tid < 0) return title;
    if (thread.pid < 0) return formatted("{} (tid {})", title, thread.tid);
    return formatted("{} (pid {}, tid {})", title, thread.pid, thread.tid);
  }

  void write_timeline(const Timeline& timeline) {
    const Event& event = profile_.events[event_];
    const bool has_unit = event.unit == Unit::Nanoseconds || event.unit == Unit::Bytes;
    json_.object([&] {
      json_.field("type", "sampled");
      json_.field("name", title_of(timeline));
      json_.field("unit", has_unit ? unit_name(event) : "none");
      json_.field("startValue", 0);
      json_.field("endValue", [&] { json_.raw(weight_number(event, timeline.weight)); });
      json_.array("samples", timeline.samples, [&](const Sample* sample) { write_stack(sample->stack); });
      json_.array("weights", timeline.samples,
                  [&](const Sample* sample) { json_.raw(weight_number(event, sample->weight)); });
    });
  }

  // Keeps the text of the frames shared with the stack before.
  void write_stack(StackId stack) {
    text_ends_.resize(path_.move_to(stack) + 1);
    text_.resize(text_ends_.back());
    for (size_t depth = text_ends_.size() - 1; depth < path_.size(); ++depth) {
      const Frame& frame = profile_.frames[path_.frame(depth)];
      if (files_[frame.function] == StringId::Empty) files_[frame.function] = frame.file;
      if (depth > 0) text_ += ',';
      text_ += std::to_string(functions_(frame.function));
      text_ends_.push_back(text_.size());
    }
    text_ += ']';
    json_.raw(text_);
  }

  void write_function(StringId function) {
    json_.object([&] {
      json_.field("name", profile_.strings[function]);
      if (files_[function] != StringId::Empty) json_.field("file", profile_.strings[files_[function]]);
    });
  }

  const Profile& profile_;
  EventId event_;
  JsonWriter json_;
  Numbering<StringId> functions_{profile_.strings.size()};
  Table<StringId, StringId> files_ = Table<StringId, StringId>(profile_.strings.size());
  StackPath path_{profile_};
  std::string text_ = "[";
  std::vector<size_t> text_ends_{1};
};

}  // namespace

void write_speedscope(const Profile& profile, EventId event, Output& out) {
  SpeedscopeWriter(profile, event, out).write();
  out.put('\n');
}

}  // namespace scorch
