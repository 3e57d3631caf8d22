// Writes made-up profiles into the current folder, the same on every run, for the tests of the explorer.

#include <fstream>
#include <random>

#include "scorch/base/text.h"
#include "scorch/profile/builder.h"
#include "scorch/profile/profile_file.h"

namespace {

using namespace scorch;

constexpr uint64_t kMs = 1'000'000;
constexpr EventId kClock{0}, kFaults{1}, kAllocated{2};

class Example {
 public:
  explicit Example(uint64_t seed) : random_(seed) {
    profile().info.command = "./service --example";
    profile().info.notes = {"an example's note\nand its remedy"};
    profile().totals = {{"wall-time", 2000 * kMs, Unit::Nanoseconds}};
    profile().events = {{"cpu-clock", Unit::Nanoseconds, 1000, 0, 0, EventKind::WallTime},
                        {"page-faults", Unit::Events},
                        {"alloc-bytes", Unit::Bytes, 0, 0, 0, EventKind::AllocatedBytes}};
  }

  Profile& profile() { return builder_.profile(); }
  uint64_t below(uint64_t limit) { return random_() % limit; }

  ThreadId thread(int32_t pid, int32_t tid, std::string_view name, int32_t parent = -1, uint64_t from_ms = 0,
                  uint64_t until_ms = 0) {
    const StringId process = builder_.intern(tid == pid ? name : "service");
    return builder_.intern(
        Thread{pid, tid, builder_.intern(name), process, parent, process, {}, from_ms * kMs, until_ms * kMs});
  }

  // "main:3;+inlined:4;!kernel;%python;=runtime;@library". Each frame has one of two addresses.
  StackId stack(std::string_view path) {
    StackId stack{};
    for (std::string_view text : split(path, ';')) {
      const char mark = std::isalpha(text[0]) != 0 ? ' ' : text[0];
      const auto parts = split(text.substr(mark == ' ' ? 0 : 1), ':');
      Frame frame{.address = below(2),
                  .function = builder_.intern(parts[0]),
                  .inlined = mark == '+',
                  .runtime = mark == '='};
      frame.kind = mark == '!' ? FrameKind::Kernel : mark == '%' ? FrameKind::Python : FrameKind::User;
      frame.module = builder_.intern(Module{builder_.intern(mark == '@'   ? "/lib/libc.so.6"
                                                            : mark == '!' ? "[kernel]"
                                                                          : "/opt/service")});
      if (parts.size() > 1)
        frame.file = builder_.intern("service.c"), frame.line = parse_integer<uint32_t>(parts[1]).value();
      stack = builder_.intern(stack, builder_.intern(frame));
    }
    return stack;
  }

  void run(ThreadId thread, uint64_t from_ms, uint64_t until_ms, const std::vector<std::string>& paths) {
    for (uint64_t time = from_ms * kMs; time < until_ms * kMs; time += kMs) {
      const StackId here = stack(paths[below(paths.size())]);
      profile().samples.push_back({time + below(5000), kMs, thread, here, 1, 0, kClock, StackEnd::Root});
      if (below(10) == 0)
        profile().samples.push_back(
            {time + 6000, 1 + below(40), thread, here, 1, 0, kFaults, StackEnd::Root});
      if (below(10) > 0) continue;
      const uint64_t life = std::min(below(1500 * kMs), 2000 * kMs - time - 7000);
      profile().samples.push_back(
          {time + 7000, 4096 * (1 + below(9)), thread, here, 1, 0, kAllocated, StackEnd::Root, life});
    }
  }

  // Returns its end.
  uint64_t wait(ThreadId thread, uint64_t from_ms, uint64_t until_ms, std::string_view path, WaitKind kind) {
    const Frame leaf{.function = builder_.intern(kWaitingName), .kind = FrameKind::Waiting, .wait = kind};
    const uint64_t start = from_ms * kMs + 123, length = (until_ms - from_ms) * kMs - 456;
    const StackId waiting = builder_.intern(stack(path), builder_.intern(leaf));
    profile().samples.push_back({start, length, thread, waiting, 0, 0, kClock, StackEnd::Root, length});
    return start + length;
  }

  void write(const std::string& path) && {
    profile().info.duration_ns = 2000 * kMs;
    Output out = Output::to_path(path);
    write_profile(std::move(builder_).finish(), out);
    out.commit();
  }

 private:
  ProfileBuilder builder_;
  std::mt19937_64 random_;
};

// Every 500 ms a compaction holds a lock for `stall_ms`, and two workers wait for it. A script runs beside
// them.
Example service(uint64_t seed, uint64_t stall_ms) {
  Example example(seed);
  const ThreadId main = example.thread(100, 100, "service"),
                 compactor = example.thread(100, 103, "compactor");
  example.wait(main, 0, 2000, "main:2;@pthread_join;!futex_wait", WaitKind::Child);
  for (uint64_t start = 0; start < 2000; start += 500) {
    const uint64_t stall = start + 500 - stall_ms;
    example.wait(compactor, start, stall, "maintain:30;@nanosleep", WaitKind::Sleep);
    example.run(compactor, stall, start + 500, {"maintain:31;compact:34", "maintain:31;compact:35;@memmove"});
    for (const int32_t tid : {101, 102}) {
      const ThreadId worker = example.thread(100, tid, "worker");
      example.run(worker, start, stall,
                  {"serve:6;parse:12", "serve:6;parse:13;+next_token:20",
                   "serve:6;parse:13;+next_token:21;@memchr", "serve:7;walk:24;walk:24;walk:25",
                   "serve:7;walk:24;walk:26;parse:12", "serve:8;@write;!vfs_write"});
      const uint64_t end = example.wait(
          worker, stall, start + 500, "serve:9;take_lock:16;@pthread_mutex_lock;!futex_wait", WaitKind::Lock);
      example.profile().wakeups.push_back(
          {end, worker, compactor,
           example.stack("maintain:31;compact:36;@pthread_mutex_unlock;!futex_wake")});
    }
  }
  example.run(
      example.thread(200, 200, "python3", 100), 300, 900,
      {"=Py_Main;%report (job.py);=eval", "=Py_Main;%report (job.py);=eval;%total (job.py);=eval;@memmove"});
  return example;
}

// Two compiles side by side, then a link alone.
Example build() {
  Example example(1);
  example.run(example.thread(10, 10, "make"), 0, 2, {"main"});
  example.run(example.thread(13, 13, "ld app", 10, 1500, 2000), 1500, 2000, {"link"});
  example.run(example.thread(11, 11, "cc a.c", 10, 2, 1500), 2, 4, {"drive"});
  example.run(example.thread(14, 14, "cc1 a.c", 11, 4, 1499), 4, 1499, {"compile"});
  example.run(example.thread(12, 12, "cc1 b.c", 10, 2, 1000), 2, 1000, {"compile"});
  return example;
}

Example crowd() {
  Example example(1);
  for (int32_t tid = 1000; tid < 3000; ++tid) {
    const auto start = static_cast<uint64_t>(tid - 1000) * 43'200;  // a day in all
    example.run(example.thread(1000, tid, "pool"), start, start + (tid == 2500 ? 50 : 2),
                {tid == 2500 ? "rare" : "usual"});
  }
  std::erase_if(example.profile().samples, [](const Sample& row) { return row.event != kClock; });
  return example;
}

// The bytes allocated from 0.5 s to 1 s that are live at 1 s, and all that are live then.
void write_live_bytes(const Profile& profile) {
  uint64_t recent = 0, all = 0;
  for (const Sample& row : profile.samples) {
    if (row.event != kAllocated || row.time_ns >= 1000 * kMs || row.time_ns + row.duration_ns < 1000 * kMs)
      continue;
    all += row.weight;
    if (row.time_ns >= 500 * kMs) recent += row.weight;
  }
  std::ofstream("live.txt") << recent << ' ' << all;
}

}  // namespace

int main() {
  write_live_bytes(service(1, 100).profile());
  std::ofstream source("service.c");
  for (int line = 1; line <= 40; ++line) source << "secret_line(" << line << "); // </script><b>\n";
  service(1, 100).write("service.data");
  service(2, 110).write("again.data");
  service(3, 250).write("slower.data");
  build().write("build.data");
  crowd().write("crowd.data");
}
