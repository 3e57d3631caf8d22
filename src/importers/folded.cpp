#include <algorithm>
#include <bit>
#include <deque>

#include "folded_line.h"
#include "markers.h"
#include "scorch/base/error.h"
#include "scorch/importers/text.h"
#include "scorch/profile/builder.h"
#include "text_index.h"
#include "text_pipeline.h"

namespace scorch::importers {
namespace {

size_t common_prefix_size(std::string_view a, std::string_view b) {
  const size_t limit = std::min(a.size(), b.size());
  size_t size = 0;
  for (uint64_t x, y; size + sizeof x <= limit; size += sizeof x) {
    std::memcpy(&x, &a[size], sizeof x);
    std::memcpy(&y, &b[size], sizeof y);
    if (x != y) return size + std::countr_zero(x ^ y) / 8;
  }
  while (size < limit && a[size] == b[size]) ++size;
  return size;
}

// Makes a sample of each run of lines with one stack. Their order is all that a flame chart has to go by.
class FoldedProfile {
 public:
  FrameId frame(std::string_view name) {
    name = without_leading_blanks(without_trailing_blanks(name));
    Frame frame;
    constexpr size_t kSuffixBytes = sizeof "_[k]" - 1;
    if (name.size() > kSuffixBytes && name.back() == ']' &&
        name.substr(name.size() - kSuffixBytes, 2) == "_[") {
      // 0 and 1 are the JVM's interpreter and first compiler; w is a waker's frame.
      const char mark = name[name.size() - 2];
      if (mark == 'k') frame.kind = FrameKind::Kernel;
      if (mark == 'j' || mark == '0' || mark == '1') frame.kind = FrameKind::Jit;
      frame.inlined = mark == 'i';
      if (frame.kind != FrameKind::User || frame.inlined || mark == 'w') name.remove_suffix(kSuffixBytes);
    }
    frame.kind = marker_kind(name).value_or(frame.kind);
    frame.unnamed = name.empty() || name == "[unknown]";
    frame.function = builder.intern(name.empty() ? "[unknown]" : name);
    return builder.intern(frame);
  }

  void add(StackId stack, FixedWeight weight, uint64_t line_number) {
    if (weight >= kFixedTooLarge - total_)
      fail("by line {}, the weights add up to more than 64 bits hold", line_number);
    total_ += weight;
    ++lines_read_;
    if (rows_.empty() || rows_.back().stack != stack) rows_.push_back({0, 0, stack});
    rows_.back().weight += weight;
    ++rows_.back().lines;
  }

  Profile finish(std::vector<std::string>& warnings) && {
    unread.report(lines_read_, "a folded stack", warnings);
    if (looks_differential())
      warnings.emplace_back(
          "every line ends in two numbers, as in a differential file; the first is taken as part of a name\n"
          "to compare two profiles, give both to scorch diff");
    Event event{.name = "samples", .unit = Unit::Samples};
    const FixedWeight step = choose_step(event.decimals);
    // Weights that are fractional or enormous are not counts of samples.
    const bool weights_are_counts =
        event.decimals == 0 && std::all_of(rows_.begin(), rows_.end(), [](const Row& row) {
          return row.weight <= UINT32_MAX * kFixedOne;
        });
    Profile& profile = builder.profile();
    profile.info.timed = false;
    profile.events.add(event);
    const ThreadId thread = builder.intern(Thread{});
    profile.samples.reserve(rows_.size());
    // Rounding the running sum keeps the total right.
    FixedWeight carried = step / 2;
    for (const Row& row : rows_) {
      carried += row.weight;
      const auto weight = static_cast<uint64_t>(carried / step);
      carried -= weight * step;
      if (weight == 0) continue;
      const auto count =
          static_cast<uint32_t>(weights_are_counts ? weight : std::min<uint64_t>(row.lines, UINT32_MAX));
      profile.samples.push_back({.weight = weight, .thread = thread, .stack = row.stack, .count = count});
    }
    apply_markers(profile);
    return std::move(builder).finish();
  }

  ProfileBuilder builder;
  UnreadLines unread;

 private:
  struct Row {
    FixedWeight weight;
    uint64_t lines;
    StackId stack;
  };

  // The coarsest power of ten that loses nothing, short of making the total overflow.
  FixedWeight choose_step(uint8_t& decimals) const {
    FixedWeight step = kFixedOne;
    for (const Row& row : rows_) {
      for (; row.weight % step != 0 && total_ / (step / 10) < INT64_MAX; ++decimals) step /= 10;
    }
    return step;
  }

  // Some tools end every frame in a line number, so only leaves may.
  bool looks_differential() {
    const Profile& profile = builder.profile();
    const auto ends_in_number = [&](StackId stack) {
      return parse_folded_line(profile.strings[profile.frames[profile.stacks[stack].frame].function])
          .has_value();
    };
    return rows_.size() > 1 && std::all_of(rows_.begin(), rows_.end(), [&](const Row& row) {
             const StackId caller = profile.stacks[row.stack].caller;
             return ends_in_number(row.stack) && (caller == StackId::Empty || !ends_in_number(caller));
           });
  }

  std::vector<Row> rows_;
  FixedWeight total_ = 0;
  uint64_t lines_read_ = 0;
};

// Folded files are mostly sorted, so a line is taken apart only from where it departs from the previous one.
class FoldedParser final : public ChunkParser {
 public:
  explicit FoldedParser(FoldedProfile& profile) : profile_(profile) {}

  size_t parse(std::string_view text) override {
    lines_.clear();
    fresh_names_.clear();
    name_ends_.clear();
    rewritten_.clear();
    previous_ = {};
    uint32_t index = 0;
    for (; !text.empty(); ++index) {
      const std::string_view line = take_line(text);
      auto folded = parse_folded_line(line);
      if (auto plain = folded ? std::nullopt : without_copying_marks(line))
        folded = parse_folded_line(rewritten_.emplace_back(std::move(*plain)));
      if (folded) {
        const uint32_t shared = split(folded->stack);
        lines_.push_back({folded->weight, line, index, shared, static_cast<uint32_t>(name_ends_.size())});
      } else if (!without_trailing_blanks(line).empty()) {
        lines_.push_back({.text = line, .index = index});
      }
    }
    return index;
  }

  void commit(uint64_t first_line) override {
    const uint32_t* name = fresh_names_.data();
    for (const Line& line : lines_) {
      const bool is_title = first_line == 1 && &line == lines_.data() && starts_with_title();
      if (line.depth == 0 || is_title) {
        if (is_title || is_comment(without_leading_blanks(line.text)))
          profile_.unread.add_remark(first_line + line.index, line.text);
        else
          profile_.unread.add(first_line + line.index, line.text);
        name += line.depth;
        continue;
      }
      path_.resize(line.shared + 1);
      while (path_.size() <= line.depth) {
        Name& known = names_[*name++];
        if (!known.frame) known.frame = profile_.frame(known.text);
        path_.push_back(profile_.builder.intern(path_.back(), *known.frame));
      }
      profile_.add(path_.back(), line.weight, first_line + line.index);
    }
  }

 private:
  struct Line {
    FixedWeight weight = 0;
    std::string_view text;
    uint32_t index = 0;
    uint32_t shared = 0;  // frames in common with the previous stack
    uint32_t depth = 0;   // 0 when the line is not a stack
  };
  struct Name {
    std::string_view text;
    std::optional<FrameId> frame;
  };

  uint32_t split(std::string_view stack) {
    if (stack.ends_with(';')) stack.remove_suffix(1);
    const size_t same = common_prefix_size(stack, std::exchange(previous_, stack));
    while (!name_ends_.empty() && name_ends_.back() >= same) name_ends_.pop_back();
    const auto shared = static_cast<uint32_t>(name_ends_.size());
    for (size_t start = shared == 0 ? 0 : name_ends_.back() + 1; start <= stack.size();) {
      const size_t end = std::min(stack.find(';', start), stack.size());
      const std::string_view name = stack.substr(start, end - start);
      uint32_t number = index_.find(name);
      if (number == TextIndex::kAbsent) {
        number = index_.size();
        names_.push_back({index_.add(name), std::nullopt});
      }
      fresh_names_.push_back(number);
      name_ends_.push_back(end);
      if (name_ends_.size() > kMaxStackDepth)
        fail("a stack is deeper than the limit of {} frames", kMaxStackDepth);
      start = end + 1;
    }
    return shared;
  }

  // "Load test, March 2024" parses as a stack. It is a title if it is several words that occur nowhere
  // else, and a blank line sets it apart from lines that follow each other directly.
  bool starts_with_title() const {
    if (lines_.size() < 2 || lines_[0].depth != 1 || lines_[1].shared != 0) return false;
    const std::string_view name = names_[fresh_names_.front()].text;
    const bool set_apart =
        lines_[1].depth == 0 || (lines_[1].index > lines_[0].index + 1 &&
                                 (lines_.size() == 2 || lines_[2].index == lines_[1].index + 1));
    return set_apart && name.find(' ') != name.npos &&
           std::count(fresh_names_.begin(), fresh_names_.end(), fresh_names_.front()) == 1;
  }

  FoldedProfile& profile_;
  TextIndex index_;
  std::vector<Name> names_;  // by number in index_

  std::string_view previous_;
  std::vector<size_t> name_ends_;  // in previous_
  std::vector<Line> lines_;
  std::deque<std::string> rewritten_;
  std::vector<uint32_t> fresh_names_;  // of each line in turn, past those it shares
  std::vector<StackId> path_{StackId::Empty};
};

}  // namespace

Profile read_folded(ByteSource& source, std::vector<std::string>& warnings) {
  FoldedProfile profile;
  parse_in_chunks(source, [&] { return std::make_unique<FoldedParser>(profile); });
  return std::move(profile).finish(warnings);
}

}  // namespace scorch::importers
