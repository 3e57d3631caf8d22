#include <absl/strings/str_replace.h>

#include <algorithm>
#include <cmath>

#include "layout.h"
#include "scorch/analysis/call_tree.h"
#include "scorch/base/parallel.h"
#include "scorch/base/text.h"
#include "scorch/profile/weight_text.h"

namespace scorch {
namespace {

using namespace exporters;

constexpr std::string_view kViewerStyle =
#include "viewer.css.inc"
    ;
constexpr std::string_view kViewerScript =
#include "viewer.js.inc"
    ;

// Gives boxes in preorder their places: each starts where its elder sibling ends.
void place_side_by_side(std::vector<Box>& boxes) {
  std::vector<uint64_t> next_start{0};
  for (Box& box : boxes) {
    if (next_start.size() < box.depth + 2) next_start.resize(box.depth + 2);
    box.start = next_start[box.depth + 1] = next_start[box.depth];
    next_start[box.depth] += box.width;
  }
}

void add_frame_labels(const Profile& profile, Picture& picture) {
  picture.labels.reserve(1 + profile.frames.size() + profile.threads.size());
  picture.labels.add({});
  for (const Frame& frame : profile.frames) {
    picture.labels.add(
        {frame.function, profile.modules[frame.module].path, frame.file, frame.line, category_of(frame)});
  }
}

void add_graph_boxes(const Profile& profile, EventId event, bool reversed, Picture& picture) {
  // Reversed stacks share little, so the whole tree could hold every frame of every sample.
  constexpr double kLeastReversedShare = 5e-5;
  const CallTreeOptions options{
      .reversed = reversed, .split_kinds = true, .min_share = reversed ? kLeastReversedShare : 0};
  if (!reversed) picture.boxes.reserve(profile.stacks.size() + profile.threads.size());
  walk_call_tree(profile, event, options, [&](const CallNode& node) {
    const LabelId label =
        node.frame == CallNode::kNoFrame ? picture.labels.add({node.name}) : label_of(node.frame);
    picture.boxes.push_back({0, node.total, node.self, {node.samples, 0}, node.depth, label});
  });
  place_side_by_side(picture.boxes);
}

std::string summary_of(const Picture& picture, const Quality& quality) {
  const Event& event = picture.event;
  const std::string weight = weight_text(event, picture.boxes[0].width);
  const std::string line = quality_line(quality);
  if (line.starts_with(weight)) return line;
  const bool names_event = event.unit == Unit::Nanoseconds || event.unit == Unit::Bytes;
  return formatted("{}{}; {}", weight, names_event ? " of " + event_title(event) : "", line);
}

exporters::Label change_label(const DiffNode& node) {
  const Change& change = node.total;
  exporters::Label label{.name = node.name, .category = Category::Unchanged};
  if (change.within_noise()) return label;
  if (change.growth() > 0) label.category = change.before == 0 ? Category::New : Category::Grew;
  if (change.growth() < 0) label.category = change.after == 0 ? Category::Vanished : Category::Shrank;
  label.strength =
      static_cast<float>(std::sqrt(std::abs(change.growth()) / std::max(change.before, change.after)));
  return label;
}

// Only a sum of the two sides adds up from callees to caller, and leaves room for both what is new and what
// vanished.
void add_diff_boxes(const DiffTree& tree, Picture& picture) {
  // Boxes hold whole numbers: keep as many decimals as fit well within a double.
  const double largest = std::max({tree.nodes[0].total.before, tree.nodes[0].total.after, 1.0});
  picture.event.decimals = static_cast<uint8_t>(std::clamp(12 - std::log10(largest), 0.0, 3.0));
  const double scale = std::pow(10, picture.event.decimals);
  const auto whole = [&](double weight) { return static_cast<uint64_t>(std::round(weight * scale)); };
  if (largest > 0x1p62) fail("the weights are too large to draw side by side");

  for (const DiffNode& node : tree.nodes) {
    const uint64_t before = whole(node.total.before), after = whole(node.total.after);
    picture.boxes.push_back({0,
                             before + after,
                             whole(node.self.before) + whole(node.self.after),
                             {before, after},
                             node.depth,
                             picture.labels.add(change_label(node))});
  }
  // Rounding must not leave a box narrower than what stands on it.
  std::vector<uint64_t> callees(tree.nodes.size());
  for (size_t index = tree.nodes.size(); index-- > 0;) {
    Box& box = picture.boxes[index];
    box.width = std::max(box.width, box.self + callees[index]);
    if (index > 0) callees[tree.nodes[index].parent] += box.width;
  }
  place_side_by_side(picture.boxes);
}

// A command line can run to megabytes, and a merged profile has the notes of all its parts.
void shorten_header(Picture& picture) {
  constexpr size_t kMaxLetters = 1000, kMaxNotes = 8;
  picture.title = cut_to(printable(picture.title), kMaxLetters);
  if (picture.notes.size() > kMaxNotes) {
    picture.notes.resize(kMaxNotes);
    picture.notes.back() = "scorch report has more notes";
  }
  for (std::string& note : picture.notes) {
    note = cut_to(printable(absl::StrReplaceAll(note, {{"\n", "; "}})), kMaxLetters);
  }
}

void write_svg(Picture& picture, const FlameOptions& options, Output& out) {
  shorten_header(picture);
  keep_widest(picture.boxes, kMaxBoxes);
  std::string data;
  Drawing drawing;
  parallel_for(2, [&](size_t job) {
    if (job == 0) data = pack_picture(picture, options.icicle);
    if (job == 1) drawing = draw_picture(picture, options);
  });
  out.write("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
  out.print(
      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{0}\" height=\"{1}\" viewBox=\"0 0 {0} {1}\">\n",
      options.width, drawing.height);
  out.print("<title>{}</title>\n", xml_text(picture.title));
  out.write(drawing.elements);
  const std::string_view rest[] = {"<style><![CDATA[\n",
                                   kViewerStyle,
                                   "]]></style>\n<metadata id=\"picture\">",
                                   data,
                                   "</metadata>\n<script><![CDATA[\n",
                                   kViewerScript,
                                   "]]></script>\n</svg>\n"};
  for (const std::string_view part : rest) out.write(part);
}

}  // namespace

void exporters::keep_widest(std::vector<Box>& boxes, size_t count) {
  if (boxes.size() <= count) return;
  std::vector<const Box*> ranked;
  ranked.reserve(boxes.size());
  for (const Box& box : boxes) ranked.push_back(&box);
  const auto cut = ranked.begin() + static_cast<ptrdiff_t>(count);
  std::nth_element(ranked.begin(), cut, ranked.end(),
                   [](const Box* a, const Box* b) { return a->outranks(*b); });
  std::erase_if(boxes, [first_out = **cut](const Box& box) { return !box.outranks(first_out); });
}

Quality write_flame_graph(const Profile& profile, EventId event, const FlameOptions& options, Output& out) {
  Picture picture{options.chart ? PictureKind::Chart : PictureKind::Graph, profile.events[event],
                  &profile.strings};
  Quality quality;
  parallel_for(2, [&](size_t job) {
    if (job == 1) {
      quality = measure_quality(profile, event);
      return;
    }
    add_frame_labels(profile, picture);
    options.chart ? add_chart_boxes(profile, event, picture)
                  : add_graph_boxes(profile, event, options.reversed, picture);
  });
  picture.title = options.title.empty() ? profile.info.command : options.title;
  if (picture.title.empty()) picture.title = options.chart ? "Flame chart" : "Flame graph";
  picture.notes.push_back(summary_of(picture, quality));
  if (options.chart) {
    picture.notes.emplace_back(
        profile.info.timed ? "Each thread's samples run from left to right in time order"
                           : "The input has no times, so its stacks run from left to right in its own order");
  }
  if (options.reversed) picture.notes.emplace_back("Reversed: each function leads to its callers");
  if (!profile.totals.empty()) picture.notes.push_back("Whole run: " + totals_line(profile.totals));
  picture.notes.insert(picture.notes.end(), profile.info.notes.begin(), profile.info.notes.end());
  write_svg(picture, options, out);
  return quality;
}

void write_diff_flame_graph(const DiffTree& tree, const std::vector<std::string>& notes,
                            const FlameOptions& options, Output& out) {
  Picture picture{PictureKind::Diff, tree.event, &tree.strings};
  add_diff_boxes(tree, picture);
  picture.title = options.title.empty() ? "Differences" : options.title;
  picture.notes = notes;
  picture.notes.push_back(formatted(
      "A box's width is its weight before plus its weight after{}; a deeper colour is a larger change",
      tree.normalized ? ", scaled to the same total" : ""));
  write_svg(picture, options, out);
}

}  // namespace scorch
