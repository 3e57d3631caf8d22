#include <algorithm>

#include "scorch/base/text.h"
#include "scorch/exporters/formats.h"
#include "weights.h"

namespace scorch {
namespace {

constexpr std::string_view kNotKnown = "[unknown]";

// Readers of this text drop a frame whose module has a space, and split an event's name at one.
std::string one_word(std::string_view text) {
  std::string word;
  for (const char letter : printable(text)) {
    letter == ' ' ? word += "\\x20" : word += letter;
  }
  return word;
}

std::string thread_columns(const Profile& profile, const Thread& thread) {
  std::string name = printable(thread.name == StringId::Empty ? kNotKnown : profile.strings[thread.name]);
  // These would make the line a comment or a frame.
  if (name[0] == '#' || name[0] == ' ') name.replace(0, 1, formatted("\\x{:02x}", int{name[0]}));
  const int32_t tid = std::max(thread.tid < 0 ? thread.pid : thread.tid, 0);
  // speedscope wants two characters before the gap.
  if (thread.pid < 0) return formatted("{:<2} {:>5} ", name, tid);
  return formatted("{:<2} {:>5}/{:<5} ", name, thread.pid, tid);
}

std::string frame_line(const Profile& profile, const Frame& frame) {
  const std::string name = printable(profile.strings[frame.function]);
  // Readers cut one trailing offset from a name, so a name that ends like one gets another.
  const size_t plus = name.rfind("+0x");
  const bool ends_in_offset =
      plus != std::string::npos && name.find_first_not_of("0123456789abcdef", plus + 3) == std::string::npos;
  std::string_view module = profile.strings[profile.modules[frame.module].path];
  if (module.empty()) module = frame.kind == FrameKind::Kernel ? "[kernel.kallsyms]" : kNotKnown;
  return formatted("\t{:>16x} {}{} ({})\n", frame.address, name, ends_in_offset ? "+0x0" : "",
                   frame.inlined ? "inlined" : one_word(module));
}

}  // namespace

void write_perf_script(const Profile& profile, EventId event_id, Output& out) {
  const Event& event = profile.events[event_id];
  // Without a period column, readers take each record for one sample.
  const bool has_periods =
      event.unit != Unit::Samples || event.decimals > 0 ||
      std::any_of(profile.samples.begin(), profile.samples.end(),
                  [&](const Sample& row) { return row.event == event_id && row.weight != 1; });
  const std::string event_name =
      one_word(has_periods || event.name.empty() ? exporters::whole_weight_name(event) : event.name) + ": \n";

  Table<ThreadId, std::string> threads(profile.threads.size());
  Table<FrameId, std::string> frames(profile.frames.size());
  // Readers need a time, so untimed rows are set a millisecond apart.
  uint64_t untimed_us = 0;
  for (const Sample& sample : profile.samples) {
    if (sample.event != event_id) continue;
    std::string& thread = threads[sample.thread];
    if (thread.empty()) thread = thread_columns(profile, profile.threads[sample.thread]);
    out.write(thread);
    if (sample.cpu != Sample::kNoCpu) out.print("[{:03}] ", sample.cpu);
    const uint64_t time_us =
        profile.info.timed ? (profile.info.start_clock_ns + sample.time_ns) / 1000 : untimed_us += 1000;
    out.print("{:>5}.{:06}: ", time_us / 1'000'000, time_us % 1'000'000);
    if (has_periods) out.print("{:>10} ", sample.weight);
    out.write(event_name);
    for (StackId stack = sample.stack; stack != StackId::Empty; stack = profile.stacks[stack].caller) {
      const FrameId frame = profile.stacks[stack].frame;
      if (frames[frame].empty()) frames[frame] = frame_line(profile, profile.frames[frame]);
      out.write(frames[frame]);
    }
    out.put('\n');
  }
}

}  // namespace scorch
