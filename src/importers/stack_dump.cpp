#include <algorithm>
#include <utility>

#include "dump_line.h"
#include "scorch/base/error.h"
#include "scorch/base/text.h"
#include "scorch/importers/text.h"
#include "scorch/profile/builder.h"
#include "scorch/profile/function_name.h"
#include "text_pipeline.h"

namespace scorch::importers {
namespace {

// A dump does not say which frames are the kernel's, but the kernel's part of a stack starts at one of these.
bool is_kernel_entry(std::string_view function) {
  constexpr std::string_view kStarts[] = {"entry_SYSCALL",        "asm_exc_",      "asm_sysvec_",
                                          "asm_common_interrupt", "ret_from_fork", "secondary_startup",
                                          "common_startup",       "el0t_64_",      "el0_sync",
                                          "__secondary_switched"};
  return std::any_of(std::begin(kStarts), std::end(kStarts),
                     [&](std::string_view start) { return function.starts_with(start); });
}

// Puts the lines of a dump, in their order, together into samples. Only a count ends a stack, since the tools
// differ in where they leave blank lines.
class DumpProfile {
 public:
  void add_line(uint64_t number, std::string_view whole) {
    const std::string_view line = trim(whole);
    if (line.empty()) return;
    const size_t indent = static_cast<size_t>(line.data() - whole.data());
    if (const auto map = parse_map_line(line)) return add_map_line(number, line, *map);
    if (map_)
      return line.starts_with('@') || line.ends_with("]:") ? skip(number, line)
                                                           : add_frame(number, line, indent);
    if (is_dump_banner(line)) {
      counts_microseconds_ |= line.find(" time (us)") != line.npos;
      return abandon_entry();
    }
    if (indent == 0 && line.find('`') == line.npos && (lines_.empty() || !is_digit(line[0])))
      return skip(number, line);
    if (const auto count = parse_integer<uint64_t>(line)) return close_entry(number, *count);
    if (line == "--") return end_stack();
    if (const auto task = parse_task_line(line)) {
      thread_ = task->name;
      pid_ = task->pid;
      return;
    }
    add_frame(number, line, indent);
  }

  Profile finish(std::vector<std::string>& warnings) && {
    abandon_entry();
    unread_.report(lines_read_, "part of a stack dump", warnings);
    Profile profile = std::move(builder_).finish();
    profile.info.timed = false;
    // A script may print other maps beside those of its stacks.
    Table<EventId, uint8_t> has_stacks(profile.events.size());
    for (const Sample& sample : profile.samples) has_stacks[sample.event] |= sample.stack != StackId::Empty;
    std::erase_if(profile.samples, [&](const Sample& sample) { return has_stacks[sample.event] == 0; });
    if (profile.samples.empty())
      fail(
          "it is the output of bpftrace, bcc or DTrace, but has no stacks with counts\n"
          "count by stack, as in bpftrace's: @[kstack, ustack, comm] = count()");
    return profile;
  }

 private:
  struct PendingLine {
    uint64_t number;
    std::string text;
    size_t indent;
  };

  void skip(uint64_t number, std::string_view line) {
    abandon_entry();
    unread_.add(number, line);
  }

  void add_frame(uint64_t number, std::string_view line, size_t indent) {
    if (lines_.size() == kMaxStackDepth)
      fail("at line {}, a stack is deeper than the limit of {} frames", number, kMaxStackDepth);
    // DTrace indents a key such as the program's name less than the frames that follow it.
    if (lines_.size() == 1 && lines_[0].indent < indent && !map_ && lines_[0].text.find('`') == line.npos) {
      thread_ = std::move(lines_[0].text);
      lines_.clear();
    }
    lines_.push_back({number, std::string(line), indent});
  }

  void end_stack() { stack_ends_.push_back(lines_.size()); }

  void add_map_line(uint64_t number, std::string_view line, const MapLine& map) {
    if (map.opens) {
      abandon_entry();
      map_ = *map.opens;
    } else if (!map_) {
      return skip(number, line);
    }
    end_stack();
    for (const std::string_view untrimmed : split(map.keys, ',')) {
      const std::string_view key = trim(untrimmed);
      if (!key.empty()) thread_.append(thread_.empty() ? "" : " ").append(key);
    }
    if (map.count) close_entry(number, *map.count);
  }

  Frame frame_of(std::string_view line) {
    constexpr uint64_t kKernelHalf = 0xffff'0000'0000'0000;
    const DumpFrame parsed = parse_dump_frame(line);
    const bool is_kernel = parsed.is_marked_kernel || parsed.address >= kKernelHalf ||
                           parsed.module == "kernel" || parsed.module == "vmlinux" ||
                           parsed.module == "unix" || parsed.module == "genunix";
    Frame frame{.address = parsed.address, .kind = is_kernel ? FrameKind::Kernel : FrameKind::User};
    if (!parsed.module.empty())
      frame.module = builder_.intern(Module{.path = builder_.intern(parsed.module)});
    frame.unnamed = parsed.symbol.empty();
    frame.function = builder_.intern(!frame.unnamed          ? function_name(parsed.symbol)
                                     : parsed.module.empty() ? "[unknown]"
                                                             : bracketed(base_name(parsed.module)));
    return frame;
  }

  // Each of an entry's stacks is printed leaf first. The kernel's is the inner one, wherever the script put
  // it.
  StackId intern_entry() {
    end_stack();
    std::vector<Frame> frames;
    for (const PendingLine& line : lines_) frames.push_back(frame_of(line.text));
    size_t start = 0;
    for (const size_t end : stack_ends_) {
      bool in_kernel = false;
      for (size_t at = end; at-- > start;) {
        in_kernel = in_kernel || is_kernel_entry(builder_.profile().strings[frames[at].function]);
        if (in_kernel) frames[at].kind = FrameKind::Kernel;
      }
      if (end > start && frames[end - 1].kind == FrameKind::Kernel && frames[0].kind != FrameKind::Kernel)
        std::rotate(frames.data(), frames.data() + start, frames.data() + end);
      start = end;
    }
    StackId stack{};
    for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame)
      stack = builder_.intern(stack, builder_.intern(*frame));
    return stack;
  }

  EventId event_of_entry(uint64_t number) {
    const Event event =
        counts_microseconds_
            ? Event{.name = "offcpu-time", .unit = Unit::Nanoseconds, .kind = EventKind::WaitTime}
        : map_ && map_ != "@" ? Event{.name = *map_, .unit = Unit::Samples}
                              : Event{.name = "samples", .unit = Unit::Samples};
    auto& events = builder_.profile().events;
    const auto known = std::find(events.begin(), events.end(), event);
    if (known != events.end()) return static_cast<EventId>(known - events.begin());
    if (events.size() == Profile::kMaxEvents)
      fail("by line {}, there are more maps than the limit of {}", number, Profile::kMaxEvents);
    return events.add(event);
  }

  void close_entry(uint64_t number, uint64_t count) {
    const StringId name = builder_.intern(thread_);
    Sample sample{.thread = builder_.intern(Thread{pid_, -1, name, name}),
                  .stack = intern_entry(),
                  .count = counts_microseconds_ || count > UINT32_MAX ? 1 : static_cast<uint32_t>(count),
                  .event = event_of_entry(number)};
    if (__builtin_mul_overflow(count, counts_microseconds_ ? 1000 : 1, &sample.weight) ||
        __builtin_add_overflow(total_, sample.weight, &total_))
      fail("by line {}, the counts add up to more than 64 bits hold", number);
    if (count > 0) builder_.profile().samples.push_back(sample);
    lines_read_ += lines_.size() + 1;
    lines_.clear();
    abandon_entry();
  }

  void abandon_entry() {
    for (const PendingLine& line : lines_) unread_.add(line.number, line.text);
    lines_.clear();
    stack_ends_.clear();
    thread_.clear();
    map_.reset();
    pid_ = -1;
  }

  ProfileBuilder builder_;
  UnreadLines unread_;
  uint64_t lines_read_ = 0, total_ = 0;
  bool counts_microseconds_ = false;  // bcc's offcputime says so in its banner

  // Of the entry that has had no count yet.
  std::vector<PendingLine> lines_;
  std::vector<size_t> stack_ends_;  // in lines_
  std::optional<std::string> map_;
  std::string thread_;
  int32_t pid_ = -1;
};

// The tools have already added up equal stacks, so dumps are small and all the work is done in order.
class DumpParser final : public ChunkParser {
 public:
  explicit DumpParser(DumpProfile& profile) : profile_(profile) {}

  size_t parse(std::string_view text) override {
    text_ = text;
    return static_cast<size_t>(std::count(text.begin(), text.end(), '\n'));
  }

  void commit(uint64_t first_line) override {
    for (uint64_t number = first_line; !text_.empty(); ++number) {
      const std::string_view line = take_line(text_);
      const std::optional<std::string> plain = without_copying_marks(line);
      profile_.add_line(number, plain ? *plain : line);
    }
  }

 private:
  DumpProfile& profile_;
  std::string_view text_;
};

}  // namespace

Profile read_stack_dump(ByteSource& source, std::vector<std::string>& warnings) {
  DumpProfile profile;
  parse_in_chunks(source, [&] { return std::make_unique<DumpParser>(profile); });
  return std::move(profile).finish(warnings);
}

}  // namespace scorch::importers
