#pragma once

#include <functional>
#include <string>
#include <vector>

#include "scorch/profile/builder.h"

namespace scorch::test {

inline constexpr uint64_t kMs = 1'000'000;

// 100 ms of a made-up program, with a frame of every kind. version1.data holds exactly this, so it must not
// change.
inline Profile shop_profile() {
  ProfileBuilder builder;
  Profile& profile = builder.profile();
  profile.info = {"./shop --orders 100",
                  "example",
                  "6.1.0",
                  Arch::X86_64,
                  true,
                  1'700'000'000'000 * kMs,
                  5000 * kMs,
                  100 * kMs,
                  2,
                  0,
                  {"a note"}};
  profile.totals = {{"wall-time", 100 * kMs, Unit::Nanoseconds},
                    {"peak-rss", 2'500'000, Unit::Bytes, Combine::Max}};
  const EventId clock =
      profile.events.add({"cpu-clock", Unit::Nanoseconds, 1000, kMs, 0, EventKind::WallTime});
  const EventId faults = profile.events.add({"page-faults", Unit::Events, 0, 7});

  const auto module = [&](const char* path, const char* build_id) {
    return builder.intern(Module{builder.intern(path), builder.intern(build_id)});
  };
  const ModuleId libc = module("/lib/libc.so.6", "c0de"), shop = module("/opt/shop", "ab12cd34");
  const ModuleId kernel = module("[kernel.kallsyms]", ""), jit = module("/tmp/perf-100.map", "");
  const auto code = [&](const char* name, ModuleId in, uint64_t address, uint32_t line = 0,
                        FrameKind kind = FrameKind::User, bool inlined = false) {
    const StringId function = builder.intern(name), file = builder.intern(line > 0 ? "cart.cpp" : "");
    return builder.intern(Frame{address, function, in, file, line, kind, inlined, false, name[0] == '['});
  };
  const auto thread = [&](int32_t tid, const char* name, const char* process) {
    return builder.intern(Thread{100, tid, builder.intern(name), builder.intern(process)});
  };
  const ThreadId shell = thread(100, "sh", "sh"), first = thread(100, "shop", "shop");
  const ThreadId worker = thread(101, "worker 1", "shop");
  const auto add = [&](size_t rows, Sample sample, const std::vector<FrameId>& frames) {
    for (const FrameId frame : frames) sample.stack = builder.intern(sample.stack, frame);
    for (size_t row = 0; row < rows; ++row) {
      sample.time_ns = profile.samples.size() * kMs;
      profile.samples.push_back(sample);
    }
  };
  const auto tick = [&](ThreadId on, StackEnd end = StackEnd::Root) {
    return Sample{0, kMs, on, {}, 1, 1, clock, end};
  };

  const FrameId main = code("main", shop, 0x1010, 50), save = code("save()", shop, 0x1200, 40);
  const FrameId checkout = code("checkout(Cart&)", shop, 0x1100, 30),
                start = code("start_thread", libc, 0x90);
  const FrameId add_tax = code("add_tax(int)", shop, 0x1100, 12, FrameKind::User, true);
  add(1, tick(shell), {code("execve", libc, 0x70)});
  add(25, tick(first), {main, checkout, add_tax});
  add(20, tick(first),
      {main, save, code("write", libc, 0x80),
       code("vfs_write", kernel, 0xffffffff81000100, 0, FrameKind::Kernel)});
  add(15, tick(first), {main, checkout, add_tax});
  add(10, tick(first, StackEnd::Inferred), {main, code("checkout(Cart&)", shop, 0x1140, 33)});
  add(15, tick(worker), {start, code("JS:render", jit, 0x7f0000001000, 0, FrameKind::Jit)});
  add(4, tick(worker, StackEnd::NoUnwindInfo),
      {builder.marker(FrameKind::Cut, libc), code("[libc.so.6+0x40]", libc, 0x44)});
  add(1, {.weight = 5 * kMs, .thread = worker, .count = 0, .duration_ns = 5 * kMs},
      {start, builder.marker(FrameKind::Waiting)});
  add(1, {0, 5 * kMs, first, {}, 0}, {builder.marker(FrameKind::Unsampled)});
  add(3, {0, 7, first, {}, 1, 0, faults, StackEnd::Root}, {main, save});
  return std::move(builder).finish();
}

// `pick(n)` gives a number below n. Functions and threads take their names from `names`.
inline Profile random_profile(const std::function<uint32_t(uint32_t)>& pick,
                              const std::vector<std::string>& names) {
  ProfileBuilder builder;
  Profile& profile = builder.profile();
  profile.events = {{"cpu-clock", Unit::Nanoseconds, 999}, {"cycles"}};
  const auto name = [&] { return builder.intern(names[pick(static_cast<uint32_t>(names.size()))]); };
  const ModuleId modules[] = {ModuleId::None, builder.intern(Module{builder.intern("/opt/my app")})};
  for (uint32_t rows = pick(40); rows > 0; --rows) {
    Sample sample{.time_ns = pick(1000) * kMs, .weight = 1 + uint64_t{pick(1000)} * pick(1 << 30)};
    sample.thread = builder.intern(Thread{7, static_cast<int32_t>(7 + pick(2)), name()});
    sample.event = static_cast<EventId>(pick(2));
    sample.end = static_cast<StackEnd>(pick(index_of(StackEnd::Count)));
    for (uint32_t depth = 1 + pick(5); depth > 0; --depth) {
      const Frame frame{pick(3),     name(), modules[pick(2)], {}, pick(3), static_cast<FrameKind>(pick(3)),
                        pick(3) == 1};
      sample.stack = builder.intern(sample.stack, builder.intern(frame));
    }
    profile.samples.push_back(sample);
  }
  return std::move(builder).finish();
}

inline const std::vector<std::string> kHostileNames = {"</script><script>alert(1)</script>",
                                                       "]]>",
                                                       "\"quo'tes\\",
                                                       "semi;colon",
                                                       "new\nline\r",
                                                       "\x1b[31mred",
                                                       "bad\xff\xc3",
                                                       "&amp; <!--",
                                                       std::string("nul\0byte", 8),
                                                       "#comment",
                                                       " 12 34"};

}  // namespace scorch::test
