#include <algorithm>

#include "layout.h"
#include "palette.h"
#include "scorch/base/text.h"
#include "scorch/profile/weight_text.h"

// The picture as an image viewer or a README shows it.
namespace scorch::exporters {
namespace {

constexpr double kMargin = 12;
constexpr double kRowHeight = 17;
constexpr double kLetterWidth = 6.7;  // of the 11-pixel monospace font
constexpr double kLeastPixels = 0.1;
constexpr double kLeastCrowdPixels = 3;
constexpr size_t kMaxDrawnBoxes = 2000;
constexpr size_t kMaxDrawingBytes = 600'000;
constexpr size_t kMaxTitleLetters = 400;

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
    return {std::move(svg_) + "</g>\n", y_ + kMargin};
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
                        xml_text(line));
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
    const double least_width = static_cast<double>(picture_.boxes[0].width) * kLeastPixels / width_;
    std::vector<Box> boxes;
    std::vector<double> covered;
    for (const Box& box : picture_.boxes) {
      if (static_cast<double>(box.width) < least_width) continue;
      boxes.push_back(box);
      if (box.depth == covered.size()) covered.push_back(0);
      covered[box.depth] += share(box.width);
    }
    const std::vector<Row> rows = plan_rows(covered);
    std::vector<const Row*> row_at(covered.size());
    for (const Row& row : rows) row_at[row.depth] = &row;
    std::erase_if(boxes, [&](const Box& box) { return row_at[box.depth] == nullptr; });

    // One more row than the boxes need, for the callees of the last.
    const auto y_of = [&](const Row* row) {
      return y_ +
             kRowHeight * static_cast<double>(icicle_ ? row - rows.data() : rows.data() + rows.size() - row);
    };
    const size_t header_bytes = svg_.size();
    for (size_t count = kMaxDrawnBoxes;; count = boxes.size() * 2 / 3) {
      keep_widest(boxes, count);
      for (const Box& box : boxes) draw_box(box, y_of(row_at[box.depth]), row_at[box.depth]->folded);
      if (svg_.size() - header_bytes < kMaxDrawingBytes) break;
      svg_.resize(header_bytes);
    }
    svg_ += formatted("<path stroke=\"#d6d3d1\" stroke-width=\"{}\" stroke-dasharray=\"1 2\" d=\"",
                      kRowHeight - 1);
    for (const Crowd& crowd : find_crowds(boxes, picture_.kind)) {
      const Row* row = row_at[crowd.caller_depth];
      if (row->folded > 0 || share(crowd.width) * width_ < kLeastCrowdPixels) continue;
      svg_ += formatted("M{:.0f} {}h{:.0f}", kMargin + share(crowd.start) * width_,
                        y_of(row + 1) + (kRowHeight - 1) / 2, share(crowd.width) * width_);
    }
    svg_ += "\"/>\n";
    y_ += static_cast<double>(rows.size() + 1) * kRowHeight;
  }

  std::string figures_text(const Box& box, Category category) const {
    const Event& event = picture_.event;
    if (picture_.kind == PictureKind::Diff) {
      return formatted("{} before, {} after: {}", weight_text(event, box.figures[0]),
                       weight_text(event, box.figures[1]), name_of(category));
    }
    std::string text = weight_text(event, box.width);
    if (event.unit != Unit::Samples) text += ", " + weight_text({.unit = Unit::Samples}, box.figures[0]);
    return formatted("{}, {:.2f}%", text, 100 * share(box.width));
  }

  void draw_box(const Box& box, double y, size_t folded) {
    const Label& label = picture_.labels[box.label];
    const double x = kMargin + share(box.start) * width_;
    const double pixels = share(box.width) * width_;
    std::string name = printable(picture_.name_of(label));
    std::string title, paint;
    if (folded > 0) {
      title = name =
          formatted("{} rows folded, from {}", grouped_digits(folded), cut_to(name, kMaxTitleLetters));
      paint = "fill=\"#f5f5f4\" stroke=\"#a8a29e\" stroke-dasharray=\"3\"";
    } else {
      title = formatted("{} ({})", cut_to(name, kMaxTitleLetters), figures_text(box, label.category));
      paint = formatted("fill=\"{}\"", colour_of(label.category, shade_of(picture_, label)));
    }
    svg_ += formatted("<g><title>{}</title><rect x=\"{:.1f}\" y=\"{}\" width=\"{:.1f}\" height=\"{}\" {}/>",
                      xml_text(title), x, y, pixels > 2 ? pixels - 0.5 : pixels, kRowHeight - 1, paint);
    if (const size_t cells = cells_in(pixels - 6); cells >= 3) {
      svg_ += formatted("<text x=\"{:.1f}\" y=\"{}\">{}</text>", x + 3, y + 12,
                        xml_text(folded > 0 ? cut_to(name, cells) : fitted_name(name, cells)));
    }
    svg_ += "</g>\n";
  }

  const Picture& picture_;
  bool icicle_;
  double width_;
  double y_ = 0;
  std::string svg_;
};

}  // namespace

std::string xml_text(std::string_view text) {
  std::string escaped;
  for (const char letter : printable(text)) {
    switch (letter) {
      case '<':
        escaped += "&lt;";
        break;
      case '>':
        escaped += "&gt;";
        break;
      case '&':
        escaped += "&amp;";
        break;
      default:
        escaped += letter;
    }
  }
  return escaped;
}

Drawing draw_picture(const Picture& picture, const FlameOptions& options) {
  return Painter(picture, options).draw();
}

}  // namespace scorch::exporters
