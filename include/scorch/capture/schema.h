#pragma once

// What each kind of record holds, said once for storing, reading and copying it. docs/capture-format.md
// follows it.

#include <type_traits>

#include "scorch/capture/records.h"

namespace scorch::capture {

// A tag is never reused. A reader skips a record whose tag it does not know, unless the profile would be
// wrong without it.
struct Tag {
  uint32_t number;
  bool must_understand = true;
};
inline constexpr bool kMaySkip = false;

// `fields` calls io(...) with a record's fields, then io.added(...) with those that came in later versions. A
// new field goes at the end, and keeps its default when a file lacks it. `time_ns` is stored apart.
template <class Kind>
struct Schema;

template <>
struct Schema<Task> {
  static void fields(auto& r, auto& io) { io(r.pid, r.tid); }
};
template <>
struct Schema<FileStamp> {
  static void fields(auto& r, auto& io) { io(r.inode, r.size, r.modified_ns); }
};
template <>
struct Schema<Label> {
  static void fields(auto& r, auto& io) { io(r.key, r.value); }
};
template <>
struct Schema<EventInfo> {
  static void fields(auto& r, auto& io) {
    io(r.name, r.unit, r.frequency_hz, r.period);
    io.added(r.kind, r.accounted);
  }
};
template <>
struct Schema<Total> {
  static void fields(auto& r, auto& io) {
    io(r.name, r.value, r.unit);
    io.added(r.combine);
  }
};

template <>
struct Schema<Session> {
  static constexpr Tag kTag{0};
  static void fields(auto& r, auto& io) {
    io(r.arch, r.start_ns, r.start_unix_ns, r.command, r.host, r.kernel, r.events, r.off_cpu, r.imported,
       r.written_unix_ns);
    io.added(r.labels);
  }
};
// Stored as a difference from its thread's previous one, by code of its own.
template <>
struct Schema<Sample> {
  static constexpr Tag kTag{1};
};
template <>
struct Schema<Mapping> {
  static constexpr Tag kTag{2};
  static void fields(auto& r, auto& io) {
    io(r.pid, r.start, r.length, r.file_offset, r.path, r.build_id, r.stamp);
  }
};
template <>
struct Schema<Comm> {
  static constexpr Tag kTag{3};
  static void fields(auto& r, auto& io) { io(r.task, r.name, r.exec); }
};
template <>
struct Schema<Fork> {
  static constexpr Tag kTag{4};
  static void fields(auto& r, auto& io) { io(r.task, r.parent); }
};
template <>
struct Schema<Command> {
  static constexpr Tag kTag{23, kMaySkip};
  static void fields(auto& r, auto& io) { io(r.pid, r.parent, r.text, r.cgroup); }
};
template <>
struct Schema<Exit> {
  static constexpr Tag kTag{5};
  static void fields(auto& r, auto& io) { io(r.task); }
};
template <>
struct Schema<Switch> {
  static constexpr Tag kTag{6};
  static void fields(auto& r, auto& io) { io(r.task, r.out, r.preempted); }
};
template <>
struct Schema<CpuTime> {
  static constexpr Tag kTag{7};
  static void fields(auto& r, auto& io) { io(r.task, r.used_ns); }
};
template <>
struct Schema<Lost> {
  static constexpr Tag kTag{8};
  static void fields(auto& r, auto& io) { io(r.records); }
};
template <>
struct Schema<Throttled> {
  static constexpr Tag kTag{9};
  static void fields(auto& r, auto& io) { io(r.duration_ns); }
};
template <>
struct Schema<Vdso> {
  static constexpr Tag kTag{10};
  static void fields(auto& r, auto& io) { io(r.image); }
};
template <>
struct Schema<KernelSymbol> {
  static constexpr Tag kTag{11, kMaySkip};
  static void fields(auto& r, auto& io) { io(r.start, r.size, r.name, r.module); }
};
template <>
struct Schema<Note> {
  static constexpr Tag kTag{12, kMaySkip};
  static void fields(auto& r, auto& io) { io(r.text); }
};
template <>
struct Schema<End> {
  static constexpr Tag kTag{13};
  static void fields(auto& r, auto& io) { io(r.totals); }
};
template <>
struct Schema<ScriptFunction> {
  static constexpr Tag kTag{14};
  static void fields(auto& r, auto& io) { io(r.id, r.language, r.name, r.file, r.machinery); }
};
template <>
struct Schema<CpuTotal> {
  static constexpr Tag kTag{15};
  static void fields(auto& r, auto& io) {
    io(r.used_ns, r.includes_teardown);
    io.added(r.polling_ns);
  }
};
template <>
struct Schema<Allocation> {
  static constexpr Tag kTag{16};
  static void fields(auto& r, auto& io) { io(r.task, r.address, r.size, r.interval); }
};
template <>
struct Schema<Release> {
  static constexpr Tag kTag{17};
  static void fields(auto& r, auto& io) { io(r.pid, r.address, r.size); }
};
template <>
struct Schema<Unsampled> {
  static constexpr Tag kTag{18};
  static void fields(auto& r, auto& io) { io(r.task, r.missed_ns); }
};
template <>
struct Schema<Blocked> {
  static constexpr Tag kTag{19, kMaySkip};
  static void fields(auto& r, auto& io) { io(r.task, r.kind); }
};
template <>
struct Schema<Wait> {
  static constexpr Tag kTag{20};
  static void fields(auto& r, auto& io) {
    io(r.task, r.kind, r.blocked_ns, r.blocked_weight_ns, r.runnable_ns, r.runnable_weight_ns);
  }
};
template <>
struct Schema<Wakeup> {
  static constexpr Tag kTag{21};
  static void fields(auto& r, auto& io) { io(r.waker, r.woken); }
};

template <>
struct Schema<PerfMapSize> {
  static constexpr Tag kTag{35, kMaySkip};
  static void fields(auto& r, auto& io) { io(r.pid, r.bytes); }
};

template <class Kind>
concept Timed = requires(Kind record) {
  record.time_ns;
};

}  // namespace scorch::capture
