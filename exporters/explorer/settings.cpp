#include "settings.h"

#include <algorithm>

#include "../web/palette.h"
#include "scorch/base/json_writer.h"
#include "scorch/profile/quality.h"
#include "scorch/profile/weight_text.h"

namespace scorch::exporters {
namespace {

// Keeps the line breaks that `printable` would spell out.
std::string printable_lines(std::string_view text) {
  std::string shown;
  for (const std::string_view line : split(text, '\n')) (shown += printable(line)) += '\n';
  return std::string(trim(shown));
}

class RunWriter {
 public:
  RunWriter(const ExplorerRun& run, const PageRun& packed, JsonWriter& json)
      : run_(run), packed_(packed), profile_(*packed.profile), json_(json) {}

  void write() {
    const RunInfo& info = profile_.info;
    json_.field("name", printable(run_.name));
    json_.field("command", printable(info.command));
    json_.field("host", printable(info.host));
    json_.field("kernel", printable(info.kernel));
    json_.field("timed", info.timed);
    json_.field("startedMs", info.start_unix_ns / 1'000'000);
    json_.array("laterRuns", info.later_runs_ns, [](uint64_t time_ns) { return time_ns; });
    json_.array("labels", info.labels,
                [](const scorch::Label& label) { return printable(label.key + '=' + label.value); });
    json_.field("totals", totals_line(profile_.totals));
    json_.array("notes", info.notes, printable_lines);
    json_.field("remedies", printable_lines(run_.remedies));
    json_.field("recordedRows", profile_.samples.size());
    json_.field("keptRows", packed_.rows.size());
    json_.field("event", index_of(run_.selection->event));
    write_events();
    write_threads();
    if (run_.source) json_.object("source", [&] { write_source(*run_.source); });
  }

 private:
  void write_events() {
    constexpr const char* kKinds[] = {"other",     "cpu",         "wall", "wait",
                                      "allocated", "allocations", "live", "peak"};
    static_assert(std::size(kKinds) == index_of(EventKind::Count));
    const auto sums = sum_events(profile_);
    size_t index = 0;
    json_.array("events", profile_.events, [&](const Event& event) {
      const auto id = static_cast<EventId>(index++);
      json_.object([&] {
        json_.field("name", printable(event.name));
        json_.field("title", printable(event_title(event)));
        json_.field("kind", kKinds[index_of(event.kind)]);
        json_.field("unit", printable(unit_name(event)));
        json_.field("scale", weight_value(event, 1));
        json_.field("period", event.period);
        json_.field("unfiltered", run_.selection->unfiltered[id].weight);
        json_.field("quality", sums[id] == EventSum{} ? "" : quality_line(measure_quality(profile_, id)));
      });
    });
  }

  // A thread that the filters dropped keeps its place and nothing else.
  void write_threads() {
    Table<ThreadId, uint8_t> is_used(profile_.threads.size());
    for (const Sample& row : packed_.rows) is_used[row.thread] = 1;
    for (const Wakeup& wakeup : packed_.wakeups) is_used[wakeup.woken] = is_used[wakeup.waker] = 1;
    const bool keeps_all = sum_events(profile_) == run_.selection->unfiltered;
    size_t index = 0;
    json_.array("threads", profile_.threads, [&](const Thread& thread) {
      if (is_used.at(index++) == 0 && !keeps_all) return json_.value(nullptr);
      json_.object([&] {
        json_.field("pid", thread.pid);
        json_.field("tid", thread.tid);
        json_.field("parent", thread.parent_pid);
        json_.field("name", printable(profile_.strings[thread.name]));
        json_.field("process", printable(profile_.strings[thread.process_name]));
        json_.field("command", printable(profile_.strings[thread.command]));
        json_.field("started", thread.started_ns);
        json_.field("ended", thread.ended_ns);
      });
    });
  }

  void write_source(const SourceExcerpts& source) {
    json_.array("notes", source.notes, printable_lines);
    json_.array("excerpts", source.excerpts, [&](const SourceExcerpt& excerpt) {
      json_.object([&] {
        json_.field("file", printable(excerpt.file));
        json_.field("first", excerpt.first_line);
        json_.array("lines", excerpt.lines, [](const std::string& line) { return printable(line); });
      });
    });
  }

  const ExplorerRun& run_;
  const PageRun& packed_;
  const Profile& profile_;
  JsonWriter& json_;
};

}  // namespace

std::string page_settings(std::span<const ExplorerRun> runs, std::span<const PageRun> packed,
                          const ExplorerOptions& options) {
  std::vector<WaitKind> waits;
  for (size_t kind = 0; kind < index_of(WaitKind::Count); ++kind)
    waits.push_back(static_cast<WaitKind>(kind));
  Output out;
  JsonWriter json(out);
  json.object([&] {
    json.field("title", printable(options.title));
    json.field("normalized", options.normalized);
    json.object("start", [&] {
      for (const auto& [key, value] : options.start) json.field(key.c_str(), value);
    });
    json.array("waitKinds", waits, [](WaitKind kind) { return describe(kind); });
    write_palette(json);
    size_t index = 0;
    json.array("runs", runs, [&](const ExplorerRun& run) {
      json.object([&] { RunWriter(run, packed[index++], json).write(); });
    });
  });
  return out.text();
}

}  // namespace scorch::exporters
