#include <absl/container/flat_hash_map.h>
#include <absl/strings/escaping.h>

#include "../gzip.h"
#include "../numbering.h"
#include "../web/columns.h"
#include "../web/palette.h"
#include "picture.h"
#include "scorch/base/bytes.h"
#include "scorch/base/json_writer.h"
#include "scorch/profile/weight_text.h"

// The writing side of picture.js.
namespace scorch::exporters {
namespace {

// With the drawing, this keeps an SVG under 2 MB.
constexpr size_t kMaxPackedBytes = 950'000;
// Such a name is a generated one, and would crowd out the other boxes.
constexpr size_t kMaxNameBytes = 4096;

std::string settings_json(const Picture& picture, bool icicle) {
  constexpr const char* kKinds[] = {"graph", "chart", "diff"};
  Output out;
  JsonWriter json(out);
  json.object([&] {
    json.field("kind", kKinds[index_of(picture.kind)]);
    json.field("icicle", icicle);
    json.field("title", picture.title);
    json.array("notes", picture.notes, [](const std::string& note) { return note; });
    json.field("unit", printable(unit_name(picture.event)));
    json.field("scale", weight_value(picture.event, 1));
    json.array("legend", legend_of(picture), [](Category category) { return name_of(category); });
    write_palette(json);
  });
  return out.text();
}

class Packer {
 public:
  explicit Packer(const Picture& picture) : picture_(picture) {}

  std::string pack(const std::vector<Box>& boxes, const std::string& settings) && {
    FirstUseColumn labels;
    RunColumn rises, gaps, widths, selves, first_figures, second_figures;
    std::vector<uint64_t> next_start(1);
    uint32_t next_depth = 0;
    for (const Box& box : boxes) {
      if (next_start.size() < box.depth + 2) next_start.resize(box.depth + 2);
      labels.add(label_number(box.label));
      rises.add(next_depth - box.depth);
      gaps.add(box.start - next_start[box.depth]);
      widths.add(box.width);
      selves.add(box.self);
      first_figures.add(box.figures[0]);
      second_figures.add(box.figures[1]);
      next_depth = box.depth + 1;
      next_start[box.depth] = box.start + box.width;
      next_start[box.depth + 1] = box.start;
    }

    std::string bytes;
    append_varint(bytes, boxes.size());
    bytes += labels.bytes;
    for (RunColumn* column : {&rises, &gaps, &widths, &selves, &first_figures, &second_figures}) {
      bytes += column->finish();
    }
    append_varint(bytes, numbers_.size());
    bytes += texts_.bytes + lines_.finish() + colours_.finish() + settings;
    for (const StringId id : strings_.used()) {
      const std::string_view text = (*picture_.strings)[id];
      bytes += '\n';
      bytes += printable(text.substr(0, kMaxNameBytes));
      if (text.size() > kMaxNameBytes) bytes += "…";
    }
    return gzip(bytes);
  }

 private:
  // Frames that differ only in their addresses share a number.
  uint32_t label_number(LabelId id) {
    if (number_of_[id] != kUnnumbered) return number_of_[id];
    const Label& label = picture_.labels[id];
    const size_t colour = index_of(label.category) * kShades + shade_of(picture_, label);
    const auto [entry, is_new] =
        numbers_.try_emplace(Key(label.name, label.module, label.file, label.line, colour), numbers_.size());
    if (is_new) {
      for (const StringId text : {label.name, label.module, label.file}) texts_.add(strings_(text));
      lines_.add(label.line);
      colours_.add(colour);
    }
    return number_of_[id] = entry->second;
  }

  using Key = std::tuple<StringId, StringId, StringId, uint32_t, size_t>;
  static constexpr uint32_t kUnnumbered = UINT32_MAX;

  const Picture& picture_;
  Table<LabelId, uint32_t> number_of_ = Table<LabelId, uint32_t>(picture_.labels.size(), kUnnumbered);
  absl::flat_hash_map<Key, uint32_t> numbers_;
  Numbering<StringId> strings_{picture_.strings->size()};
  FirstUseColumn texts_;
  RunColumn lines_, colours_;
};

}  // namespace

std::string pack_picture(const Picture& picture, bool icicle) {
  const std::string settings = settings_json(picture, icicle);
  std::string packed = Packer(picture).pack(picture.boxes, settings);
  if (packed.size() > kMaxPackedBytes) {
    std::vector<Box> boxes = picture.boxes;
    while (packed.size() > kMaxPackedBytes && boxes.size() > 1) {
      // Aim low, since the boxes that stay hold more than their share of the names.
      keep_widest(boxes, 1 + (boxes.size() - 1) * kMaxPackedBytes / packed.size() * 3 / 4);
      packed = Packer(picture).pack(boxes, settings);
    }
  }
  return absl::Base64Escape(packed);
}

}  // namespace scorch::exporters
