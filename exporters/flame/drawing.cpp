#include <utf8cpp/utf8.h>

#include <algorithm>

#include "palette.h"
#include "scorch/analysis/names.h"
#include "scorch/base/text.h"
#include "scorch/profile/weight_text.h"

// The picture as an image viewer or a README shows it. With scripts on, layout.js draws it again by the same
// rules.
namespace scorch::exporters {
namespace {

constexpr double kMargin = 12;
constexpr double kRowHeight = 17;
constexpr double kLetterWidth = 6.7;  // of the 11-pixel monospace font
constexpr double kLeastPixels = 0.1;
constexpr size_t kMaxDrawingBytes = 500'000;
constexpr size_t kMaxTitleLetters = 400;

// The longest start of printable text that fits so many monospace cells.
std::string_view start_that_fits(std::string_view text, size_t cells) {
  constexpr uint32_t kFirstWideLetter = 0x1100;
  auto end = text.begin();
  for (size_t used = 0; end != text.end();) {
    auto next = end;
    used += utf8::unchecked::next(next) < kFirstWideLetter ? 1 : 2;
    if (used > cells) break;
    end = next;
  }
  return {text.begin(), end};
}

std::string cut_to(std::string_view text, size_t cells) {
  if (start_that_fits(text, cells).size() == text.size()) return std::string(text);
  return std::string(start_that_fits(text, cells - 1)) + "…";
}

// Of "java/" or "std::" at the start of a name.
size_t outer_scope_size(std::string_view name) {
  const auto is_word = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '.' || c == '-';
  };
  const auto word = static_cast<size_t>(std::find_if_not(name.begin(), name.end(), is_word) - name.begin());
  if (word > 0 && name.substr(word).starts_with('/')) return word + 1;
  const size_t colons = name.find("::");
  return colons == std::string_view::npos ? 0 : colons + 2;
}

// A name gives up its parameters, template arguments and outer scopes before its end is cut.
std::string fitted_name(const std::string& name, size_t cells) {
  if (name.size() <= cells) return name;
  std::string text(without_parameters(name));
  if (text.size() > cells) text = replace_template_arguments(text, 1, "<>");
  std::string_view rest = text;
  while (rest.size() > cells && outer_scope_size(rest) > 0) rest.remove_prefix(outer_scope_size(rest));
  return cut_to(rest, cells);
}

// A line of the picture: one depth, or a band that stands for several.
struct Row {
  size_t depth;
  size_t folded;
};

// `covered` is the share of the width that each depth fills. A tall picture keeps its first rows and those
// where stacks end, and folds the rest.
std::vector<Row> plan_rows(const std::vector<double>& covered) {
  constexpr size_t kMaxRows = 100, kFirstRows = 24, kContextRows = 4, kLeastFolded = 3;
  constexpr double kLeastEnding = 0.002;
  std::vector<bool> shown(covered.size(), covered.size() <= kMaxRows);
  std::fill_n(shown.begin(), std::min(kFirstRows, shown.size()), true);
  std::vector<std::pair<double, size_t>> endings;
  for (size_t depth = kFirstRows; depth < covered.size(); ++depth) {
    const double ending = covered[depth] - (depth + 1 < covered.size() ? covered[depth + 1] : 0);
    if (ending >= kLeastEnding) endings.emplace_back(-ending, depth);
  }
  std::sort(endings.begin(), endings.end());
  size_t count = kFirstRows;
  for (size_t i = 0; i < endings.size() && count < kMaxRows; ++i) {
    for (size_t depth = endings[i].second + 1 - kContextRows; depth <= endings[i].second; ++depth) {
      count += shown[depth] ? 0 : 1;
      shown[depth] = true;
    }
  }
  std::vector<Row> rows;
  for (size_t depth = 0; depth < shown.size(); depth += std::max<size_t>(rows.back().folded, 1)) {
    size_t end = depth;
    while (end < shown.size() && !shown[end]) ++end;
    rows.push_back({depth, end - depth >= kLeastFolded ? end - depth : 0});
  }
  return rows;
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
    return {std::move(svg_) + "</g>\n", y_ + kMargin};
  }

 private:
  static size_t cells_in(double pixels) { return static_cast<size_t>(std::max(pixels, 0.0) / kLetterWidth); }
  double share(uint64_t weight) const {
    return static_cast<double>(weight) / static_cast<double>(picture_.boxes[0].width);
  }

  void draw_note(std::string_view note) {
    const std::string text = printable(note);
    for (std::string_view rest = text; !rest.empty();) {
      std::string_view line = start_that_fits(rest, cells_in(width_));
      if (line.size() < rest.size()) line = line.substr(0, std::min(line.rfind(' '), line.size() - 1) + 1);
      svg_ += formatted("<text x=\"{}\" y=\"{}\" fill=\"#57534e\">{}</text>\n", kMargin, y_ += 15,
                        xml_text(line));
      rest.remove_prefix(line.size());
    }
  }

  void draw_header() {
    svg_ += formatted("<text x=\"{}\" y=\"26\" font-size=\"16\" font-weight=\"bold\">{}</text>\n", kMargin,
                      xml_text(cut_to(printable(picture_.title), cells_in(width_ * 11 / 16))));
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
    std::vector<const Box*> boxes;
    std::vector<double> covered;
    for (const Box& box : picture_.boxes) {
      if (share(box.width) * width_ < kLeastPixels) continue;
      boxes.push_back(&box);
      if (box.depth == covered.size()) covered.push_back(0);
      covered[box.depth] += share(box.width);
    }
    const std::vector<Row> rows = plan_rows(covered);
    std::vector<const Row*> row_at(covered.size());
    for (const Row& row : rows) row_at[row.depth] = &row;
    std::erase_if(boxes, [&](const Box* box) { return row_at[box->depth] == nullptr; });

    // The widest come first, until the file is large enough.
    std::sort(boxes.begin(), boxes.end(), [](const Box* a, const Box* b) { return a->outranks(*b); });
    for (size_t i = 0; i < boxes.size() && svg_.size() < kMaxDrawingBytes; ++i) {
      const Row* row = row_at[boxes[i]->depth];
      const auto position = static_cast<double>(icicle_ ? row - &rows.front() : &rows.back() - row);
      draw_box(*boxes[i], y_ + position * kRowHeight, row->folded);
    }
    y_ += static_cast<double>(rows.size()) * kRowHeight;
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
