#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <cmath>

#include "../web/palette.h"
#include "layout.h"
#include "scorch/base/text.h"
#include "scorch/profile/weight_text.h"

// The picture as an image viewer or a README shows it.
namespace scorch::exporters {
namespace {

constexpr double kMargin = 12;
constexpr int kRowHeight = 17;
constexpr double kLetterWidth = 6.7;  // of the 11-pixel monospace font
constexpr double kLeastPixels = 0.1;
constexpr double kLeastCrowdPixels = 3;
constexpr size_t kMaxDrawnBoxes = 2000;
constexpr size_t kMaxDrawingBytes = 600'000;
constexpr size_t kMaxTitleLetters = 400;
constexpr size_t kNoRow = SIZE_MAX;

// In whole numbers: formatting doubles would be much of the time that a small profile takes.
std::string pixels_text(double pixels) {
  const long tenths = std::lround(pixels * 10);
  return absl::StrCat(tenths / 10, ".", tenths % 10);
}

class Painter {
 public:
  Painter(const Picture& picture, const FlameOptions& options)
      : picture_(picture),
        icicle_(options.icicle),
        width_(static_cast<double>(options.width) - 2 * kMargin) {}

  Drawing draw() && {
    svg_ =
        "<g id=\"still\" font-family=\"ui-monospace,Menlo,Consolas,'DejaVu Sans Mono',monospace\" "
        "font-size=\"11\" fill=\"#1c1917\">\n<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n";
    draw_header();
    picture_.boxes[0].width > 0 ? draw_boxes() : draw_note("There are no samples to draw.");
    return {std::move(svg_ += "</g>\n"), y_ + kMargin};
  }

 private:
  static size_t cells_in(double pixels) { return static_cast<size_t>(std::max(pixels, 0.0) / kLetterWidth); }
  double share(uint64_t weight) const {
    return static_cast<double>(weight) / static_cast<double>(picture_.boxes[0].width);
  }

  void draw_note(std::string_view note) {
    for (std::string_view rest = note; !rest.empty();) {
      std::string_view line = start_that_fits(rest, cells_in(width_));
      if (line.size() < rest.size()) line = line.substr(0, std::min(line.rfind(' '), line.size() - 1) + 1);
      svg_ += formatted("<text x=\"{}\" y=\"{}\" fill=\"#57534e\">{}</text>\n", kMargin, y_ += 15,
                        xml_text(std::string(line)));
      rest.remove_prefix(line.size());
    }
  }

  void draw_header() {
    svg_ += formatted("<text x=\"{}\" y=\"26\" font-size=\"16\" font-weight=\"bold\">{}</text>\n", kMargin,
                      xml_text(cut_to(picture_.title, cells_in(width_ * 11 / 16))));
    y_ = 30;
    for (const std::string& note : picture_.notes) draw_note(note);
    y_ += 20;
    double x = 0;
    for (const Category category : legend_of(picture_)) {
      const double entry_width = 28 + kLetterWidth * static_cast<double>(name_of(category).size());
      if (x + entry_width > width_) x = 0, y_ += 16;
      svg_ += formatted(
          "<rect x=\"{:.0f}\" y=\"{}\" width=\"11\" height=\"11\" rx=\"2\" fill=\"{}\"/>"
          "<text x=\"{:.0f}\" y=\"{}\">{}</text>\n",
          kMargin + x, y_ - 10, colour_of(category, kShades / 2), kMargin + x + 15, y_, name_of(category));
      x += entry_width;
    }
    y_ += 12;
  }

  void draw_boxes() {
    std::vector<Box> boxes = boxes_on_rows();
    // Widest first, until the room is used up.
    std::vector<const Box*> ranked;
    for (const Box& box : boxes) ranked.push_back(&box);
    std::sort(ranked.begin(), ranked.end(), [](const Box* a, const Box* b) { return a->outranks(*b); });
    const size_t most_bytes = svg_.size() + kMaxDrawingBytes;
    svg_.reserve(most_bytes + kMaxDrawingBytes / 8);
    size_t drawn = 0;
    while (drawn < ranked.size() && svg_.size() < most_bytes) draw_box(*ranked[drawn++]);
    keep_widest(boxes, drawn);
    draw_crowds(boxes);
    // One more row than the boxes need, for the callees of the last.
    y_ += static_cast<double>(rows_.size() + 1) * kRowHeight;
  }

  // Plans the rows, and gives the widest of the boxes that have one.
  std::vector<Box> boxes_on_rows() {
    const double least_width = static_cast<double>(picture_.boxes[0].width) * kLeastPixels / width_;
    std::vector<Box> boxes;
    std::vector<double> covered;
    for (const Box& box : picture_.boxes) {
      if (static_cast<double>(box.width) < least_width) continue;
      boxes.push_back(box);
      if (box.depth == covered.size()) covered.push_back(0);
      covered[box.depth] += share(box.width);
    }
    rows_ = plan_rows(covered);
    row_at_.assign(covered.size(), kNoRow);
    for (size_t row = 0; row < rows_.size(); ++row) row_at_[rows_[row].depth] = row;
    std::erase_if(boxes, [&](const Box& box) { return row_at_[box.depth] == kNoRow; });
    keep_widest(boxes, kMaxDrawnBoxes);
    return boxes;
  }

  int top_of(size_t row) const {
    return static_cast<int>(y_) + kRowHeight * static_cast<int>(icicle_ ? row : rows_.size() - row);
  }

  void draw_crowds(const std::vector<Box>& drawn) {
    svg_ += formatted("<path stroke=\"#d6d3d1\" stroke-width=\"{}\" stroke-dasharray=\"1 2\" d=\"",
                      kRowHeight - 1);
    for (const Crowd& crowd : find_crowds(drawn, picture_.kind)) {
      const size_t row = row_at_[crowd.caller_depth];
      if (rows_[row].folded > 0 || share(crowd.width) * width_ < kLeastCrowdPixels) continue;
      svg_ += formatted("M{:.0f} {}h{:.0f}", kMargin + share(crowd.start) * width_,
                        top_of(row + 1) + (kRowHeight - 1) / 2, share(crowd.width) * width_);
    }
    svg_ += "\"/>\n";
  }

  // Boxes are drawn by width, so most have the figures of the one before.
  const std::string& figures_text(const Box& box) {
    if (worded_ != nullptr && worded_->width == box.width && worded_->figures == box.figures) return figures_;
    worded_ = &box;
    const Event& event = picture_.event;
    if (picture_.kind == PictureKind::Diff) {
      return figures_ = absl::StrCat(weight_text(event, box.figures[0]), " before, ",
                                     weight_text(event, box.figures[1]), " after");
    }
    figures_ = weight_text(event, box.width);
    if (event.unit != Unit::Samples) figures_ += ", " + weight_text({.unit = Unit::Samples}, box.figures[0]);
    return figures_ += formatted(", {:.2f}%", 100 * share(box.width));
  }

  void draw_box(const Box& box) {
    const Label& label = picture_.labels[box.label];
    const size_t row = row_at_[box.depth];
    const double x = kMargin + share(box.start) * width_;
    const double pixels = share(box.width) * width_;
    const bool is_band = rows_[row].folded > 0;
    const std::string name = printable(picture_.name_of(label));
    std::string title = cut_to(name, kMaxTitleLetters);
    if (is_band) {
      title = absl::StrCat(grouped_digits(rows_[row].folded), " rows folded, from ", title);
    } else {
      const bool is_diff = picture_.kind == PictureKind::Diff;
      absl::StrAppend(&title, " (", figures_text(box),
                      is_diff ? ": " + std::string(name_of(label.category)) : "", ")");
    }
    absl::StrAppend(&svg_, "<g><title>", xml_text(title), "</title><rect x=\"", pixels_text(x), "\" y=\"",
                    top_of(row), "\" width=\"", pixels_text(pixels > 2 ? pixels - 0.5 : pixels),
                    "\" height=\"", kRowHeight - 1, "\" fill=\"",
                    is_band ? "#f5f5f4\" stroke=\"#a8a29e\" stroke-dasharray=\"3"
                            : colour_of(label.category, shade_of(picture_, label)),
                    "\"/>");
    if (const size_t cells = cells_in(pixels - 6); cells >= 3) {
      absl::StrAppend(&svg_, "<text x=\"", pixels_text(x + 3), "\" y=\"", top_of(row) + 12, "\">",
                      xml_text(is_band ? cut_to(title, cells) : fitted_name(name, cells)), "</text>");
    }
    svg_ += "</g>\n";
  }

  const Picture& picture_;
  bool icicle_;
  double width_;
  double y_ = 0;
  std::string svg_;
  std::vector<Row> rows_;
  std::vector<size_t> row_at_;  // by depth
  const Box* worded_ = nullptr;
  std::string figures_;  // of worded_
};

}  // namespace

size_t shade_of(const Picture& picture, const Label& label) {
  if (picture.kind != PictureKind::Diff) return shade_of(picture.name_of(label));
  return static_cast<size_t>(std::lround(label.strength * (kShades - 1)));
}

std::vector<Category> legend_of(const Picture& picture) {
  using enum Category;
  if (picture.kind == PictureKind::Diff) return {Grew, New, Shrank, Vanished, Unchanged};
  std::array<bool, index_of(Count)> is_used{};
  for (const Label& label : picture.labels) is_used[index_of(label.category)] = true;
  std::vector<Category> legend{User, Kernel, Inlined, Jit, Waiting, Cut};
  for (const Category rare : {Unsampled, Python, Java, JavaScript}) {
    if (is_used[index_of(rare)]) legend.push_back(rare);
  }
  return legend;
}

std::string xml_text(const std::string& text) {
  return absl::StrReplaceAll(text, {{"<", "&lt;"}, {">", "&gt;"}, {"&", "&amp;"}});
}

Drawing draw_picture(const Picture& picture, const FlameOptions& options) {
  return Painter(picture, options).draw();
}

}  // namespace scorch::exporters
