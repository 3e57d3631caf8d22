#include "report_content.h"
#include "scorch/base/json_writer.h"
#include "scorch/profile/weight_text.h"
#include "scorch/views/diff_report.h"
#include "text_table.h"

namespace scorch {
namespace {

void write_weight(JsonWriter& json, const char* key, const Event& event, uint64_t weight) {
  json.field(key, [&] { json.raw(weight_number(event, weight)); });
}

void write_event_fields(JsonWriter& json, const Event& event, const EventSum& sum) {
  json.field("name", event.name);
  json.field("unit", unit_name(event));
  json.field("samples", sum.samples);
  write_weight(json, "total", event, sum.weight);
}

void write_quality(JsonWriter& json, const Quality& quality) {
  json.object("quality", [&] {
    json.field("samples", quality.samples);
    json.field("complete_stacks", quality.complete_stacks);
    json.field("inferred_stacks", quality.inferred_stacks);
    json.field("cut_stacks", quality.cut_stacks);
    json.field("unverified_stacks", quality.unverified_stacks);
    json.field("named_frames", quality.named_frames);
    json.field("lost_records", quality.lost_records);
    json.field("unsampled", quality.unsampled);
  });
}

class ReportJson {
 public:
  ReportJson(const Selection& selection, Output& out)
      : selection_(selection),
        profile_(selection.profile),
        event_(profile_.events[selection.event]),
        json_(out) {}

  void write(const ReportContent& content, const ReportOptions& options) {
    json_.object([&] {
      json_.field("command", profile_.info.command);
      size_t index = 0;
      json_.array("events", profile_.events, [&](const Event& event) {
        json_.object([&] { write_event_fields(json_, event, selection_.unfiltered.at(index++)); });
      });
      json_.object("selected", [&] { write_event_fields(json_, event_, selection_.kept); });
      json_.object("totals", [&] {
        for (const Total& total : profile_.totals) json_.field(valid_utf8(total.name).c_str(), total.value);
      });
      write_quality(json_, content.quality);
      json_.array("problems", content.problems,
                  [&](const ModuleProblem& problem) { write_problem(problem); });
      json_.array("notes", profile_.info.notes, [](const std::string& note) { return note; });
      write_rows("rows", content.rows);
      if (content.neighbours) {
        json_.field("function", [&] { write_row(content.neighbours->function); });
        write_rows("callers", content.neighbours->callers);
        write_rows("callees", content.neighbours->callees);
      }
      if (content.waits) write_waits(*content.waits, options);
      if (options.tree) json_.array("tree", content.tree, [&](const CallNode& node) { write_node(node); });
    });
  }

 private:
  void write_text_if_any(const char* key, StringId text) {
    if (text != StringId::Empty) json_.field(key, profile_.strings[text]);
  }

  void write_problem(const ModuleProblem& problem) {
    json_.object([&] {
      json_.field("module", profile_.strings[profile_.modules[problem.module].path]);
      json_.field("cut_stacks", problem.cut_stacks);
      if (problem.cut_stacks > 0) json_.field("reason", describe(problem.reason));
      json_.field("unnamed_frames", problem.unnamed_frames);
      json_.field("unnamed_leaves", problem.unnamed_leaves);
      json_.field("remedy", problem.remedy);
    });
  }

  void write_rows(const char* key, const std::vector<HotRow>& rows) {
    json_.array(key, rows, [&](const HotRow& row) { write_row(row); });
  }

  void write_row(const HotRow& row) {
    json_.object([&] {
      json_.field("name", row.name);
      write_weight(json_, "self", event_, row.self);
      write_weight(json_, "total", event_, row.total);
      if (row.file != StringId::Empty) write_text_if_any("function", row.function);
      write_text_if_any("file", row.file);
      write_text_if_any("module", profile_.modules[row.module].path);
      if (row.inlined) json_.field("inlined", true);
      if (row.pid >= 0) json_.field("pid", row.pid);
      if (row.tid >= 0) json_.field("tid", row.tid);
      if (row.parent_pid >= 0) json_.field("parent_pid", row.parent_pid);
      if (row.elapsed_ns > 0) json_.field("elapsed", row.elapsed_ns);
    });
  }

  void write_waits(const Waits& waits, const ReportOptions& options) {
    uint64_t whole = 0;
    for (const WaitRow& row : waits.of_all) whole += row.total;
    std::span<const WaitRow> rows(waits.of_all.data(), std::min(waits.of_all.size(), options.limit));
    while (!rows.empty() && share_of(rows.back().total, whole) < options.min_share)
      rows = rows.first(rows.size() - 1);
    json_.array("waits", rows, [&](const WaitRow& row) { json_.object([&] { write_wait_fields(row); }); });
    json_.field("idle_threads", waits.idle_threads);
    json_.array("longest_waits", waits.longest, [&](const SingleWait& wait) {
      json_.object([&] {
        json_.field("time", wait.time_ns);
        json_.field("duration", wait.duration_ns);
        json_.field("kind", describe(wait.kind));
        json_.field("function", wait.function);
        json_.field("tid", profile_.threads[wait.thread].tid);
        if (!wait.waker.empty()) json_.field("waker", wait.waker);
      });
    });
  }

  void write_wait_fields(const WaitRow& row) {
    json_.field("kind", describe(row.kind));
    json_.field("function", row.function);
    json_.field("total", row.total);
    json_.field("count", row.count);
    json_.field("longest", row.longest);
    json_.array("wakers", row.wakers, [&](const Waker& waker) {
      json_.object([&] {
        json_.field("function", waker.function);
        json_.field("total", waker.total);
      });
    });
    json_.field("idle", row.idle);
    write_text_if_any("file", row.file);
    if (row.line != 0) json_.field("line", row.line);
  }

  // Flat, since parsers refuse JSON nested as deep as stacks can be.
  void write_node(const CallNode& node) {
    json_.object([&] {
      json_.field("name", profile_.strings[node.name]);
      json_.field("depth", node.depth - 1);
      write_weight(json_, "self", event_, node.self);
      write_weight(json_, "total", event_, node.total);
    });
  }

  const Selection& selection_;
  const Profile& profile_;
  const Event& event_;
  JsonWriter json_;
};

void write_change(JsonWriter& json, const char* key, const Change& change) {
  json.object(key, [&] {
    json.field("before", change.before);
    json.field("after", change.after);
    json.field("noise", change.noise);
    json.field("within_noise", change.within_noise());
  });
}

void write_side(JsonWriter& json, const char* key, const Selection& side) {
  json.object(key, [&] {
    write_event_fields(json, side.profile.events[side.event], side.kept);
    json.field("runs", side.profile.info.later_runs_ns.size() + 1);
    write_quality(json, measure_quality(side.profile, side.event));
  });
}

void write_verdict(JsonWriter& json, const Verdict& verdict) {
  json.object("gate", [&] {
    json.field("percent", verdict.percent);
    json.field("passed", verdict.regressions.empty());
    json.array("regressions", verdict.regressions, [](const Regression& found) { return found.name; });
    json.field("least_in_total", verdict.least_in_total);
    json.field("least_in_function", verdict.least_in_function);
  });
}

}  // namespace

void write_report_json(const Selection& selection, const ReportOptions& options, Output& out) {
  ReportJson(selection, out).write(gather_report(selection, options, /*always_rows=*/true), options);
  out.put('\n');
}

void write_diff_json(const Comparison& comparison, std::span<const DiffRow> rows,
                     const std::optional<Verdict>& verdict, Output& out) {
  JsonWriter json(out);
  json.object([&] {
    write_side(json, "before", comparison.before());
    write_side(json, "after", comparison.after());
    json.field("normalized", comparison.normalized());
    write_change(json, "total", comparison.total());
    if (verdict) write_verdict(json, *verdict);
    json.array("rows", rows, [&](const DiffRow& row) {
      json.object([&] {
        json.field("name", row.name);
        write_change(json, "self", row.self);
        write_change(json, "total", row.total);
      });
    });
  });
  out.put('\n');
}

}  // namespace scorch
