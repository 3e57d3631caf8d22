#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <array>

#include "category.h"
#include "numbering.h"
#include "scorch/analysis/filter.h"
#include "scorch/base/json_writer.h"
#include "scorch/exporters/formats.h"
#include "scorch/profile/quality.h"
#include "scorch/profile/weight_text.h"
#include "timelines.h"
#include "weights.h"

namespace scorch {
namespace {

using namespace exporters;

// The first version of the processed format in which threads share their tables, as ours do. The viewer
// upgrades old versions. Its other format, Gecko, has no weights.
constexpr int kProcessedVersion = 60;
constexpr int kGeckoVersion = 32;

// By Category. The viewer takes the first grey one for frames of no category.
constexpr std::array<std::pair<Category, const char*>, 10> kFirefoxColours{
    {{Category::User, "yellow"},
     {Category::Kernel, "orange"},
     {Category::Inlined, "lightblue"},
     {Category::Jit, "green"},
     {Category::Waiting, "blue"},
     {Category::Cut, "red"},
     {Category::Unsampled, "grey"},
     {Category::Python, "purple"},
     {Category::Java, "brown"},
     {Category::JavaScript, "magenta"}}};

double to_ms(uint64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1e6; }

class FirefoxWriter {
 public:
  FirefoxWriter(const Profile& profile, EventId event, Output& out)
      : profile_(profile), event_(event), json_(out) {}

  void write() {
    std::vector<Timeline> timelines = split_by_thread(profile_, event_);
    // The viewer refuses a file without a thread.
    if (timelines.empty()) timelines.emplace_back();
    json_.object([&] {
      json_.object("meta", [&] { write_meta(); });
      json_.array("threads", timelines, [&](const Timeline& timeline) {
        json_.object([&] { write_thread(timeline, static_cast<size_t>(&timeline - timelines.data())); });
      });
      // Each table numbers the rows that it uses in the tables after it.
      json_.object("shared", [&] {
        write_stacks();
        write_frames();
        write_functions();
        empty_table("nativeSymbols", {"libIndex", "address", "name", "functionSize"});
        table("sources", files_.used(), [&] {
          json_.array("filename", files_.used(), [&](StringId file) { return strings_(file); });
          constant("uuid", files_.used(), nullptr);
        });
        std::vector<std::string_view> strings;
        for (const StringId id : strings_.used()) strings.push_back(profile_.strings[id]);
        write_resources(strings);
        json_.array("stringArray", strings, [](std::string_view text) { return text; });
      });
      json_.array("libs", modules_.used(), [&](ModuleId id) { write_library(profile_.modules[id]); });
      json_.empty_array("pages");
    });
  }

 private:
  template <class Rows, class Columns>
  void table(const char* key, const Rows& rows, Columns columns) {
    json_.object(key, [&] {
      json_.field("length", rows.size());
      columns();
    });
  }
  void empty_table(const char* key, std::initializer_list<const char*> columns) {
    table(key, std::string_view{}, [&] {
      for (const char* column : columns) json_.empty_array(column);
    });
  }
  template <class Rows, class Value>
  void constant(const char* key, const Rows& rows, Value value) {
    json_.array(key, rows, [&](const auto&) { return value; });
  }

  void write_meta() {
    const Event& event = profile_.events[event_];
    const RunInfo& info = profile_.info;
    double interval_ms = event.frequency_hz > 0 ? 1e3 / static_cast<double>(event.frequency_hz) : 1;
    if (event.unit == Unit::Nanoseconds && usual_period(event) > 0) interval_ms = to_ms(usual_period(event));
    json_.field("version", kGeckoVersion);
    json_.field("preprocessedProfileVersion", kProcessedVersion);
    json_.field("product", info.command.empty() ? "scorch" : info.command);
    json_.field("importedFrom", "scorch");
    json_.field("oscpu", "Linux " + info.kernel);
    json_.field("interval", interval_ms);
    json_.field("startTime", to_ms(info.start_unix_ns));
    json_.field("processType", 0);
    json_.field("stackwalk", 1);
    for (const char* flag : {"symbolicated", "symbolicationNotSupported", "usesOnlyOneStackType",
                             "sourceCodeIsNotOnSearchfox"}) {
      json_.field(flag, true);
    }
    json_.field("sampleUnits",
                [&] { json_.raw(R"({"time":"ms","eventDelay":"ms","threadCPUDelta":"µs"})"); });
    json_.empty_array("markerSchema");
    json_.array("categories", kFirefoxColours, [&](const auto& category) {
      json_.object([&] {
        json_.field("name", name_of(category.first));
        json_.field("color", category.second);
        json_.field("subcategories", [&] { json_.raw(R"(["Other"])"); });
      });
    });
    const std::pair<const char*, std::string> facts[] = {
        {"Event", event_title(event)},
        {"Weight", unit_name(event)},
        {"Quality", quality_line(measure_quality(profile_, event_))},
        {"Totals", totals_line(profile_.totals)}};
    json_.array("extra", std::array{"scorch"}, [&](const char* label) {
      json_.object([&] {
        json_.field("label", label);
        json_.array("entries", facts, [&](const auto& fact) {
          json_.object([&] {
            json_.field("label", fact.first);
            json_.field("format", "string");
            json_.field("value", fact.second);
          });
        });
      });
    });
  }

  void write_thread(const Timeline& timeline, size_t index) {
    const Thread thread = timeline.samples.empty() ? Thread{} : profile_.threads[timeline.thread];
    const std::string_view name = thread.name == StringId::Empty ? "all" : profile_.strings[thread.name];
    json_.field("name", name);
    json_.field("processName",
                thread.process_name == StringId::Empty ? name : profile_.strings[thread.process_name]);
    json_.field("processType", "default");
    json_.field("isMainThread", thread.pid < 0 || thread.tid < 0 || thread.pid == thread.tid);
    json_.field("pid", std::to_string(std::max(thread.pid < 0 ? thread.tid : thread.pid, 0)));
    json_.field("tid", thread.tid < 0 ? formatted("unknown-{}", index) : std::to_string(thread.tid));
    for (const char* key : {"processStartupTime", "registerTime"}) json_.field(key, 0);
    for (const char* key : {"processShutdownTime", "unregisterTime"}) json_.field(key, nullptr);
    json_.empty_array("pausedRanges");
    empty_table("markers", {"data", "name", "startTime", "endTime", "phase", "category"});
    table("samples", timeline.samples, [&] { write_samples(timeline.samples); });
  }

  void write_samples(const std::vector<const Sample*>& samples) {
    const Event& event = profile_.events[event_];
    const bool is_time = event.unit == Unit::Nanoseconds;
    json_.field("weightType", is_time ? "tracing-ms" : event.unit == Unit::Bytes ? "bytes" : "samples");
    json_.array("weight", samples, [&](const Sample* sample) {
      is_time ? json_.value(weight_value(event, sample->weight) / 1e6)
              : json_.raw(weight_number(event, sample->weight));
    });
    if (is_time && profile_.info.timed) {
      json_.array("threadCPUDelta", samples, [&](const Sample* sample) {
        return is_wait(profile_, *sample) ? 0 : sample->weight / 1000;
      });
    }
    double untimed_ms = 0;
    json_.array("time", samples, [&](const Sample* sample) {
      return profile_.info.timed ? to_ms(sample->time_ns) : untimed_ms++;
    });
    json_.array("stack", samples, [&](const Sample* sample) {
      // From the root, since a stack's prefix must come before it.
      for (size_t depth = path_.move_to(sample->stack); depth < path_.size(); ++depth)
        stacks_(path_.stack(depth));
      return stack_number(sample->stack);
    });
  }

  std::optional<uint32_t> stack_number(StackId stack) {
    return stack == StackId::Empty ? std::nullopt : std::optional(stacks_(stack));
  }

  void write_stacks() {
    const auto& stacks = stacks_.used();
    table("stackTable", stacks, [&] {
      json_.array("prefix", stacks, [&](StackId id) { return stack_number(profile_.stacks[id].caller); });
      json_.array("frame", stacks, [&](StackId id) { return frames_(profile_.stacks[id].frame); });
    });
  }

  static ModuleId code_module(const Frame& frame) {
    return is_code(frame.kind) ? frame.module : ModuleId::None;
  }

  void write_frames() {
    const auto& frames = frames_.used();
    const auto column = [&](const char* key, auto value) {
      json_.array(key, frames, [&](FrameId id) { return value(profile_.frames[id]); });
    };
    absl::flat_hash_map<std::pair<StringId, ModuleId>, size_t> numbers;
    table("frameTable", frames, [&] {
      column("func", [&](const Frame& frame) {
        const size_t number =
            numbers.try_emplace({frame.function, code_module(frame)}, functions_.size()).first->second;
        if (number == functions_.size()) functions_.push_back(&frame);
        return number;
      });
      // The viewer holds 32-bit offsets into a library, which kernel and JIT addresses are not.
      column("address", [](const Frame& frame) {
        const bool fits = frame.kind == FrameKind::User && frame.address > 0 && frame.address <= INT32_MAX;
        return fits ? static_cast<int64_t>(frame.address) : -1;
      });
      column("inlineDepth", [](const Frame& frame) { return frame.inlined ? 1 : 0; });
      column("category", [](const Frame& frame) { return index_of(category_of(frame)); });
      column("line",
             [](const Frame& frame) { return frame.line ? std::optional(frame.line) : std::nullopt; });
      for (const char* key : {"subcategory", "innerWindowID"}) constant(key, frames, 0);
      for (const char* key : {"nativeSymbol", "column"}) constant(key, frames, nullptr);
    });
  }

  void write_functions() {
    table("funcTable", functions_, [&] {
      json_.array("name", functions_, [&](const Frame* frame) { return strings_(frame->function); });
      json_.array("resource", functions_, [&](const Frame* frame) {
        return code_module(*frame) == ModuleId::None ? int64_t{-1} : modules_(frame->module);
      });
      json_.array("source", functions_, [&](const Frame* frame) {
        return frame->file == StringId::Empty ? std::nullopt : std::optional(files_(frame->file));
      });
      // The viewer can show only these, which for any runtime are the program's own functions.
      json_.array("isJS", functions_, [](const Frame* frame) { return is_script(frame->kind); });
      constant("relevantForJS", functions_, false);
      for (const char* key : {"lineNumber", "columnNumber"}) constant(key, functions_, nullptr);
    });
  }

  void write_resources(std::vector<std::string_view>& strings) {
    constexpr int kLibraryResource = 1;
    const auto& modules = modules_.used();
    table("resourceTable", modules, [&] {
      json_.array("lib", modules, [&](ModuleId id) { return modules_(id); });
      json_.array("name", modules, [&](ModuleId id) {
        strings.push_back(base_name(profile_.strings[profile_.modules[id].path]));
        return strings.size() - 1;
      });
      constant("type", modules, kLibraryResource);
      constant("host", modules, nullptr);
    });
  }

  void write_library(const Module& module) {
    const std::string_view path = profile_.strings[module.path];
    json_.object([&] {
      for (const char* key : {"name", "debugName"}) json_.field(key, base_name(path));
      for (const char* key : {"path", "debugPath"}) json_.field(key, path);
      for (const char* key : {"arch", "breakpadId"}) json_.field(key, "");
      json_.field("codeId", profile_.strings[module.build_id]);
    });
  }

  const Profile& profile_;
  EventId event_;
  JsonWriter json_;
  StackPath path_{profile_};
  Numbering<StackId> stacks_{profile_.stacks.size()};
  Numbering<FrameId> frames_{profile_.frames.size()};
  std::vector<const Frame*> functions_;  // each one's first frame
  Numbering<ModuleId> modules_{profile_.modules.size()};
  Numbering<StringId> files_{profile_.strings.size()};
  Numbering<StringId> strings_{profile_.strings.size()};
};

}  // namespace

void write_firefox(const Profile& profile, EventId event, Output& out) {
  FirefoxWriter(profile, event, out).write();
  out.put('\n');
}

}  // namespace scorch
