#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "../timelines.h"
#include "picture.h"

namespace scorch::exporters {
namespace {

// Lays samples end to end. A box stays open while consecutive samples have the same functions up to it.
class ChartBuilder {
 public:
  ChartBuilder(const Profile& profile, Picture& picture) : profile_(profile), picture_(picture) {
    open(LabelId{}, 0);
  }

  void add(const Timeline& timeline) {
    close_above(1);
    StackPath path(profile_);
    StringId name = StringId::Empty;
    for (const Sample* sample : timeline.samples) {
      if (sample->weight == 0) continue;
      if (profile_.threads[sample->thread].name != name) {
        name = profile_.threads[sample->thread].name;
        close_above(1);
        path.move_to(StackId::Empty);
        if (name != StringId::Empty) open(picture_.labels.add({name}), sample->time_ns);
      }
      const size_t base = name == StringId::Empty ? 1 : 2;
      size_t depth = path.move_to(sample->stack);
      for (; depth < path.size() && continues(base + depth, path.frame(depth)); ++depth) {
        move_within(base + depth, label_of(path.frame(depth)));
      }
      close_above(base + depth);
      for (; depth < path.size(); ++depth) open(label_of(path.frame(depth)), sample->time_ns);
      open_.back().self += sample->weight;
      weight_ += sample->weight;
      samples_ += sample->count;
    }
  }

  void finish() {
    close_above(0);
    std::sort(picture_.boxes.begin(), picture_.boxes.end(), [](const Box& a, const Box& b) {
      return std::tie(a.start, a.depth) < std::tie(b.start, b.depth);
    });
  }

 private:
  struct Lines {
    LabelId current;
    uint64_t since;
    uint64_t heaviest = 0;
    absl::flat_hash_map<std::pair<StringId, uint32_t>, uint64_t> weights;
  };

  bool continues(size_t depth, FrameId frame) const {
    if (depth >= open_.size()) return false;
    const Label& current = picture_.labels[open_[depth].label];
    const Label& next = picture_.labels[label_of(frame)];
    return current.name == next.name && current.module == next.module && current.category == next.category;
  }

  // Ends the stretch that an open box has spent at one frame. The box takes the label of its heaviest line.
  void move_within(size_t depth, LabelId next) {
    Lines& lines = lines_[depth];
    const Label& label = picture_.labels[lines.current];
    const uint64_t weight = lines.weights[{label.file, label.line}] += weight_ - lines.since;
    if (weight > lines.heaviest) {
      lines.heaviest = weight;
      open_[depth].label = lines.current;
    }
    lines.current = next;
    lines.since = weight_;
  }

  // While a box is open, its first figure is the number of samples before it.
  void open(LabelId label, uint64_t time_ns) {
    open_.push_back({weight_, 0, 0, {samples_, time_ns / 1000}, static_cast<uint32_t>(open_.size()), label});
    lines_.push_back({label, weight_});
  }

  void close_above(size_t depth) {
    std::vector<Box>& boxes = picture_.boxes;
    for (; open_.size() > depth; open_.pop_back(), lines_.pop_back()) {
      if (lines_.back().heaviest > 0) move_within(open_.size() - 1, {});
      Box& box = open_.back();
      box.width = weight_ - box.start;
      box.figures[0] = samples_ - box.figures[0];
      if (box.depth > 0 && !box.outranks(last_kept_)) continue;
      boxes.push_back(box);
      if (boxes.size() < 2 * kMaxBoxes) continue;
      // A long recording has more boxes than memory: from here on, take only wider ones.
      keep_widest(boxes, kMaxBoxes);
      last_kept_ =
          *std::max_element(boxes.begin(), boxes.end(), [](auto& a, auto& b) { return a.outranks(b); });
    }
  }

  const Profile& profile_;
  Picture& picture_;
  std::vector<Box> open_;
  std::vector<Lines> lines_;  // of each open box
  Box last_kept_;
  uint64_t weight_ = 0;
  uint64_t samples_ = 0;
};

}  // namespace

void add_chart_boxes(const Profile& profile, EventId event, Picture& picture) {
  std::vector<Timeline> timelines = split_by_thread(profile, event);
  // Samples are stored in time order, so this orders threads by their first.
  std::sort(timelines.begin(), timelines.end(),
            [](const Timeline& a, const Timeline& b) { return a.samples[0] < b.samples[0]; });
  ChartBuilder builder(profile, picture);
  for (const Timeline& timeline : timelines) builder.add(timeline);
  builder.finish();
}

}  // namespace scorch::exporters
