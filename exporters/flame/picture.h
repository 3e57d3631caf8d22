#pragma once

#include <array>
#include <string>
#include <tuple>
#include <vector>

#include "../category.h"
#include "scorch/exporters/flame_graph.h"

// What a flame graph, a flame chart and a diff have in common, before any pixels.
namespace scorch::exporters {

enum class LabelId : uint32_t {};

struct Label {
  StringId name{};  // empty for the root
  StringId module{};
  StringId file{};
  uint32_t line = 0;
  Category category = Category::Thread;
  float strength = 0;  // in a diff, the size of the change from 0 to 1
};

// `start`, `width` and `self` are weights.
struct Box {
  uint64_t start = 0;
  uint64_t width = 0;
  uint64_t self = 0;
  // Samples, and in a chart the time of the first in microseconds; or in a diff, before and after.
  std::array<uint64_t, 2> figures{};
  uint32_t depth = 0;
  LabelId label{};

  // A parent always comes before its children, so any number of the first boxes make a tree.
  bool outranks(const Box& other) const {
    return std::tie(other.width, depth, start) < std::tie(width, other.depth, other.start);
  }
};

enum class PictureKind : uint8_t { Graph, Chart, Diff };

struct Picture {
  PictureKind kind = PictureKind::Graph;
  Event event;
  const StringTable* strings = nullptr;
  Table<LabelId, Label> labels;
  std::vector<Box> boxes;  // in preorder; the first is the root
  std::string title;       // this and the notes are printable by the time they are drawn
  std::vector<std::string> notes;

  std::string_view name_of(const Label& label) const {
    return label.name == StringId::Empty ? "all" : (*strings)[label.name];
  }
};

// The most boxes that an SVG carries.
inline constexpr size_t kMaxBoxes = 400'000;

// A profile's labels: one for the root, then one for each frame, then one for each thread name in use.
inline LabelId label_of(FrameId frame) { return static_cast<LabelId>(index_of(frame) + 1); }

// Adds the boxes of a flame chart to a picture that has the labels of the profile's frames.
void add_chart_boxes(const Profile& profile, EventId event, Picture& picture);

// Keeps the boxes of highest rank, in their order.
void keep_widest(std::vector<Box>& boxes, size_t count);

// The whole picture for the viewer's script, compressed and in base64. Narrow boxes are left out if need be.
std::string pack_picture(const Picture& picture, bool icicle);

// The picture as it shows without scripts: the elements, and their height.
struct Drawing {
  std::string elements;
  double height = 0;
};
Drawing draw_picture(const Picture& picture, const FlameOptions& options);

// Below kShades. It depends on the name, or in a diff on the size of the change.
size_t shade_of(const Picture& picture, const Label& label);

std::vector<Category> legend_of(const Picture& picture);

// Printable text as the content of an element.
std::string xml_text(const std::string& text);

}  // namespace scorch::exporters
