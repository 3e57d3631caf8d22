#include "script_profile.h"

#include <algorithm>
#include <utility>

#include "markers.h"
#include "scorch/base/error.h"
#include "scorch/base/text.h"
#include "scorch/profile/function_name.h"

namespace scorch::importers {
namespace {

constexpr std::string_view kUnknown = "[unknown]";

FrameKind kind_of(const FrameLine& line) {
  if (const auto marker = marker_kind(line.symbol)) return *marker;
  const std::string_view file = base_name(line.module);
  if ((file.starts_with("perf-") && file.ends_with(".map")) || file.starts_with("jitted-") ||
      line.module.starts_with("[JIT]"))
    return FrameKind::Jit;
  if (line.module.starts_with("[kernel") || file.starts_with("vmlinux") || file.ends_with(".ko") ||
      file.find(".ko.") != file.npos)
    return FrameKind::Kernel;
  // A kernel module is "[name]", as are a few user mappings; without a module, only the address tells.
  constexpr uint64_t kKernelHalf = 0xffff'0000'0000'0000;
  const bool is_user_file = line.module.starts_with('/') || line.module == "[vsyscall]";
  return line.address >= kKernelHalf && !is_user_file && line.module != kUnknown ? FrameKind::Kernel
                                                                                 : FrameKind::User;
}

// perf often demangles Rust as if it were C++, which leaves the escapes and the hash. Mangled again, such a
// name is one that the demangler knows.
std::string shown_name(std::string_view symbol) {
  constexpr size_t kHashBytes = sizeof "::h0123456789abcdef" - 1;
  const std::string_view path = symbol.substr(0, symbol.size() - std::min(symbol.size(), kHashBytes));
  const std::string_view hash = symbol.substr(path.size());
  if (path.empty() || !hash.starts_with("::h") || !parse_integer<uint64_t>(hash.substr(3), 16))
    return function_name(symbol);
  if (path.find('$') == path.npos) return std::string(path);
  std::string mangled = "_ZN";
  for (const std::string_view part : split(symbol, ':'))
    if (!part.empty()) mangled += formatted("{}{}", part.size(), part);
  std::string name = function_name(mangled += 'E');
  return name == mangled ? std::string(path) : name;
}

// The text says nothing of an event but its name.
Event event_named(std::string_view name, bool has_period) {
  const std::string_view bare = name.substr(0, name.find_first_of(":/"));
  const auto event = [&](Unit unit, EventKind kind) {
    return Event{.name = std::string(name), .unit = unit, .kind = kind};
  };
  if (!has_period || name == "samples") return event(Unit::Samples, EventKind::Other);
  if (bare.ends_with("-clock")) return event(Unit::Nanoseconds, EventKind::CpuTime);
  if (bare == "offcpu-time") return event(Unit::Nanoseconds, EventKind::WaitTime);
  if (bare == "wall-time") return event(Unit::Nanoseconds, EventKind::WallTime);
  if (bare == "alloc-count") return event(Unit::Events, EventKind::Allocations);
  if (bare == "alloc-bytes") return event(Unit::Bytes, EventKind::AllocatedBytes);
  if (bare == "live-bytes") return event(Unit::Bytes, EventKind::LiveBytes);
  if (bare == "peak-bytes") return event(Unit::Bytes, EventKind::PeakBytes);
  return event(Unit::Events, EventKind::Other);
}

}  // namespace

FrameId ScriptProfile::intern(const FrameLine& line) {
  Frame frame{.address = line.address, .kind = kind_of(line), .inlined = line.inlined};
  any_inlined_ = any_inlined_ || line.inlined;
  const bool has_module = !line.module.empty() && line.module != kUnknown;
  if (has_module) frame.module = builder_.intern(Module{.path = builder_.intern(line.module)});
  if (!is_code(frame.kind))
    return builder_.intern(
        Frame{.function = builder_.intern(line.symbol), .module = frame.module, .kind = frame.kind});
  frame.unnamed = line.symbol.empty() || line.symbol == kUnknown;
  if (frame.unnamed) {
    const std::string_view module = has_module ? base_name(line.module) : kUnknown;
    frame.function = builder_.intern(bracketed(module));
  } else if (frame.function = builder_.intern(line.symbol); frame.kind != FrameKind::Jit) {
    const auto [known, is_new] = function_of_symbol_.try_emplace(frame.function);
    if (is_new) known->second = builder_.intern(shown_name(line.symbol));
    frame.function = known->second;
  }
  return builder_.intern(frame);
}

void ScriptProfile::add_header(const HeaderLine& header, std::optional<FrameId> sampled, uint64_t number,
                               std::string_view text) {
  const bool is_certain = header.time_ns || sampled;
  // A file has one layout: among timed headers, other text is not one.
  if (!header.time_ns && seen_header_ && all_timed_) return add_unread(number, text);
  close_sample();
  after_blank_ = in_message_ = false;
  const std::string_view rest = without_leading_blanks(header.rest);
  if (rest.starts_with("PERF_RECORD_")) {
    if (rest.starts_with("PERF_RECORD_LOST lost "))
      builder_.profile().info.lost_records +=
          parse_integer<uint64_t>(rest.substr(rest.rfind(' ') + 1)).value_or(0);
    return;
  }
  open_ = true;
  seen_header_ = seen_header_ || header.time_ns;
  sample_.header = header;
  sample_.header.comm = sample_.comm = header.comm;
  sample_.header.event = sample_.event = header.event;
  sample_.header.rest = {};
  sample_.sampled = sampled;
  sample_.is_lone_frame = false;
  sample_.line_number = number;
  sample_.text = is_certain ? "" : text;
}

void ScriptProfile::add_stray_frame(FrameId frame, uint64_t number, std::string_view text) {
  if (sample_.is_lone_frame) close_sample();
  if (open_) fail("at line {}, a stack is deeper than the limit of {} frames", number, kMaxStackDepth);
  if (seen_header_) return unread_.add(number, text);
  // With `-F ip,sym` a sample is its frames alone.
  sample_ = {};
  open_ = true;
  add_frame(frame, number, text);
  sample_.is_lone_frame = is_frame_of_its_own(text);
}

void ScriptProfile::add_source(const SourceLine& source, uint64_t number, std::string_view text) {
  if (!open_ || (leaves_.empty() && !sample_.sampled)) return add_unread(number, text);
  FrameId& id = leaves_.empty() ? *sample_.sampled : leaves_.back();
  Frame frame = builder_.profile().frames[id];
  if (!is_code(frame.kind)) return;
  frame.file = builder_.intern(source.file);
  frame.line = source.line;
  frame.inlined = frame.inlined || source.inlined;
  any_inlined_ = any_inlined_ || source.inlined;
  id = builder_.intern(frame);
}

void ScriptProfile::add_comment(std::string_view text) {
  const size_t colon = text.find(':');
  if (colon == text.npos) return;
  const std::string_view key = trim(text.substr(1, colon - 1)), value = trim(text.substr(colon + 1));
  RunInfo& info = builder_.profile().info;
  if (key == "hostname") info.host = value;
  if (key == "os release") info.kernel = value;
  if (key == "cmdline") info.command = value;
}

// Where samples have headers, only the next header ends one, so that stray blank lines change nothing.
void ScriptProfile::add_blank() {
  after_blank_ = true;
  if (!seen_header_ && !in_message_ && (!leaves_.empty() || !sample_.text.empty())) close_sample();
}

void ScriptProfile::add_message(uint64_t number, std::string_view text) {
  in_message_ = true;
  unread_.add_remark(number, text);
}

void ScriptProfile::add_unread(uint64_t number, std::string_view text) {
  // It may be a damaged header, whose frames must not join the sample before.
  if (in_message_) return unread_.add_remark(number, text);
  if (after_blank_) close_sample();
  unread_.add(number, text);
}

// An inlined row has no module of its own. perf also marks a function whose debug name differs from its
// symbol, and then no host follows at the same address.
void ScriptProfile::settle_inlined_frames() {
  const auto& frames = builder_.profile().frames;
  for (size_t i = leaves_.size(); i-- > 0;) {
    if (!frames[leaves_[i]].inlined) continue;
    Frame frame = frames[leaves_[i]];
    frame.inlined = i + 1 < leaves_.size() && frames[leaves_[i + 1]].address == frame.address;
    if (frame.inlined && is_code(frames[leaves_[i + 1]].kind)) {
      frame.module = frames[leaves_[i + 1]].module;
      frame.kind = frames[leaves_[i + 1]].kind;
    }
    leaves_[i] = builder_.intern(frame);
  }
}

EventId ScriptProfile::event_of(const HeaderLine& header) {
  auto& events = builder_.profile().events;
  const std::string_view name = !header.event.empty() ? header.event : header.period ? "events" : "samples";
  const auto known =
      std::find_if(events.begin(), events.end(), [&](const Event& event) { return event.name == name; });
  if (known != events.end()) return static_cast<EventId>(known - events.begin());
  if (events.size() == Profile::kMaxEvents)
    fail("by line {}, there are more events than the limit of {}", sample_.line_number, Profile::kMaxEvents);
  return events.add(event_named(name, header.period.has_value()));
}

ThreadId ScriptProfile::thread_of(const HeaderLine& header) {
  const Profile& profile = builder_.profile();
  const std::string_view name = header.comm == kUnknown ? "" : header.comm;
  ThreadId& id = recent_threads_[static_cast<uint32_t>(header.tid) % recent_threads_.size()];
  if (!profile.threads.empty()) {
    const Thread& thread = profile.threads[id];
    if (thread.pid == header.pid && thread.tid == header.tid && profile.strings[thread.name] == name)
      return id;
  }
  return id = builder_.intern(Thread{header.pid, header.tid, builder_.intern(name)});
}

void ScriptProfile::close_sample() {
  if (!std::exchange(open_, false)) return;
  if (leaves_.empty() && !sample_.text.empty()) return unread_.add(sample_.line_number, sample_.text);
  if (leaves_.empty() && sample_.sampled) leaves_.push_back(*sample_.sampled);
  if (any_inlined_) settle_inlined_frames();
  Profile& profile = builder_.profile();
  const HeaderLine& header = sample_.header;
  Sample sample{.time_ns = header.time_ns.value_or(0),
                .weight = header.period.value_or(1),
                .thread = thread_of(header),
                .cpu = header.cpu,
                .event = event_of(header)};
  if (__builtin_add_overflow(event_totals_[index_of(sample.event)], sample.weight,
                             &event_totals_[index_of(sample.event)]))
    fail("by line {}, the periods add up to more than 64 bits hold", sample_.line_number);
  if (profile.events[sample.event].unit == Unit::Samples && sample.weight <= UINT32_MAX)
    sample.count = static_cast<uint32_t>(sample.weight);
  sample.stack = intern_stack(sample.thread);
  profile.samples.push_back(sample);
  all_timed_ = all_timed_ && header.time_ns;
  lines_read_ += 1 + leaves_.size();
  leaves_.clear();
}

// A thread's stack mostly starts as its previous one did, and that part needs no hashing.
StackId ScriptProfile::intern_stack(ThreadId thread) {
  std::vector<PathStep>& path = last_paths_[index_of(thread) % last_paths_.size()];
  size_t depth = 0;
  while (depth < std::min(path.size(), leaves_.size()) && path[depth].frame == leaves_.rbegin()[depth])
    ++depth;
  path.resize(depth);
  StackId stack = path.empty() ? StackId::Empty : path.back().stack;
  for (; depth < leaves_.size(); ++depth) {
    const FrameId frame = leaves_.rbegin()[depth];
    stack = builder_.intern(stack, frame);
    path.push_back({frame, stack});
  }
  return stack;
}

void ScriptProfile::name_processes() {
  auto& threads = builder_.profile().threads;
  std::unordered_map<int32_t, StringId> main_names;
  for (const Thread& thread : threads)
    if (thread.pid == thread.tid) main_names[thread.pid] = thread.name;
  for (Thread& thread : threads) {
    const bool is_own_name = thread.pid == -1 || thread.pid == thread.tid || !main_names.contains(thread.pid);
    thread.process_name = is_own_name ? thread.name : main_names[thread.pid];
  }
}

Profile ScriptProfile::finish(std::vector<std::string>& warnings) && {
  close_sample();
  unread_.report(lines_read_, "perf script output", warnings);
  name_processes();
  Profile profile = std::move(builder_).finish();
  profile.info.timed = all_timed_;
  if (!all_timed_) {
    for (Sample& sample : profile.samples) sample.time_ns = 0;
  } else if (!profile.samples.empty()) {
    profile.info.start_clock_ns = profile.samples.front().time_ns;
    for (Sample& sample : profile.samples) sample.time_ns -= profile.info.start_clock_ns;
    profile.info.duration_ns = profile.samples.back().time_ns;
  }
  apply_markers(profile);
  return profile;
}

}  // namespace scorch::importers
