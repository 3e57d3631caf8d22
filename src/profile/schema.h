#pragma once

#include <algorithm>
#include <limits>

#include "scorch/profile/profile.h"
#include "sections.h"

// What each section holds, said once for the writer and the reader. docs/profile-format.md follows it.
// A new field goes at the end of its section, where older readers ignore it. Where a file ends before it,
// it keeps its default.
namespace scorch::profile_file {

inline constexpr size_t kMaxRows = size_t{1} << 28;
// For sections of columns. A row takes a few bytes; the rest is room for columns to come.
inline constexpr size_t kMaxSectionRows = size_t{1} << 16;
inline constexpr size_t kMaxRowBytes = 256;
inline constexpr size_t kMaxStringBytes = size_t{1} << 32;
inline constexpr size_t kMaxListItems = size_t{1} << 20;
inline constexpr uint64_t kMaxDecimals = 18;

// A delta column holds each value's difference from the row above.
enum class Coding : bool { Plain, Delta };

// A codec has number(field, bound), text(field), list(items, limit, each) and has_ended(). Values are below
// their bounds.
template <class Codec, class AnyProfile>
void visit_run(Codec& codec, AnyProfile& profile) {
  const auto unit = [&](auto& field) { codec.number(field, index_of(Unit::Samples) + 1); };
  // Bindings name every member, so one added to these structs cannot be forgotten here.
  auto& [command, host, kernel, arch, timed, start_unix_ns, start_clock_ns, duration_ns, lost_records,
         throttled_ns, notes, labels, later_runs_ns] = profile.info;
  for (auto* field : {&command, &host, &kernel}) codec.text(*field);
  codec.number(arch, index_of(Arch::Aarch64) + 1);
  codec.number(timed);
  for (auto* field : {&start_unix_ns, &start_clock_ns, &duration_ns, &lost_records, &throttled_ns}) {
    codec.number(*field);
  }
  codec.list(notes, kMaxListItems, [&](auto& note) { codec.text(note); });
  codec.list(profile.totals, kMaxListItems, [&](auto& total) {
    [[maybe_unused]] auto& [name, value, value_unit, combine] = total;
    codec.text(name);
    codec.number(value);
    unit(value_unit);
  });
  codec.list(profile.events, Profile::kMaxEvents, [&](auto& event) {
    [[maybe_unused]] auto& [name, weight_unit, frequency_hz, period, decimals, kind] = event;
    codec.text(name);
    unit(weight_unit);
    codec.number(frequency_hz);
    codec.number(period);
    codec.number(decimals, kMaxDecimals + 1);
  });
  if (codec.has_ended()) return;
  for (auto& total : profile.totals) codec.number(total.combine, index_of(Combine::Count));
  for (auto& event : profile.events) codec.number(event.kind, index_of(EventKind::Count));
  codec.list(labels, kMaxListItems, [&](auto& label) {
    codec.text(label.key);
    codec.text(label.value);
  });
  codec.list(later_runs_ns, kMaxListItems, [&](auto& start_ns) { codec.number(start_ns); });
}

// The sizes of the tables that rows point into.
struct Bounds {
  size_t strings, modules, frames, stacks, threads, events;
};

// Each calls column(member, coding, bound) for its row type's columns. A bound of 0 allows no row at all.
inline constexpr uint64_t kUnbounded = std::numeric_limits<uint64_t>::max();

template <class Column>
void visit_columns(const Module*, const Bounds& bounds, Column column) {
  for (const auto member : {&Module::path, &Module::build_id, &Module::problem}) {
    column(member, Coding::Plain, bounds.strings);
  }
}

template <class Column>
void visit_columns(const Frame*, const Bounds& bounds, Column column) {
  column(&Frame::address, Coding::Delta, kUnbounded);
  column(&Frame::function, Coding::Plain, bounds.strings);
  column(&Frame::module, Coding::Plain, bounds.modules);
  column(&Frame::file, Coding::Plain, bounds.strings);
  column(&Frame::line, Coding::Plain, kUnbounded);
  column(&Frame::kind, Coding::Plain, index_of(FrameKind::Count));
  for (const auto member : {&Frame::inlined, &Frame::inferred, &Frame::unnamed}) {
    column(member, Coding::Plain, kUnbounded);
  }
  column(&Frame::defined_in, Coding::Plain, bounds.strings);
  column(&Frame::runtime, Coding::Plain, kUnbounded);
  column(&Frame::wait, Coding::Plain, index_of(WaitKind::Count));
}

template <class Column>
void visit_columns(const StackNode*, const Bounds& bounds, Column column) {
  column(&StackNode::caller, Coding::Delta, bounds.stacks);
  column(&StackNode::frame, Coding::Delta, bounds.frames);
}

template <class Column>
void visit_columns(const Thread*, const Bounds& bounds, Column column) {
  for (const auto member : {&Thread::pid, &Thread::tid}) column(member, Coding::Delta, kUnbounded);
  for (const auto member : {&Thread::name, &Thread::process_name}) {
    column(member, Coding::Plain, bounds.strings);
  }
  column(&Thread::parent_pid, Coding::Delta, kUnbounded);
  for (const auto member : {&Thread::command, &Thread::cgroup}) column(member, Coding::Plain, bounds.strings);
  for (const auto member : {&Thread::started_ns, &Thread::ended_ns})
    column(member, Coding::Delta, kUnbounded);
}

template <class Column>
void visit_columns(const Sample*, const Bounds& bounds, Column column) {
  column(&Sample::time_ns, Coding::Delta, kUnbounded);
  column(&Sample::weight, Coding::Delta, kUnbounded);
  column(&Sample::thread, Coding::Plain, bounds.threads);
  column(&Sample::stack, Coding::Plain, bounds.stacks);
  column(&Sample::count, Coding::Plain, kUnbounded);
  column(&Sample::cpu, Coding::Plain, kUnbounded);
  column(&Sample::event, Coding::Plain, bounds.events);
  column(&Sample::end, Coding::Plain, index_of(StackEnd::Count));
  column(&Sample::duration_ns, Coding::Plain, kUnbounded);
}

template <class Column>
void visit_columns(const Wakeup*, const Bounds& bounds, Column column) {
  column(&Wakeup::time_ns, Coding::Delta, kUnbounded);
  for (const auto member : {&Wakeup::woken, &Wakeup::waker}) column(member, Coding::Plain, bounds.threads);
  column(&Wakeup::stack, Coding::Plain, bounds.stacks);
}

// Every file has a table's first so many columns. They hold ids, for which no default would do.
constexpr size_t required_columns(Tag tag) {
  switch (tag) {
    case Tag::Modules:
      return 3;
    case Tag::Frames:
      return 9;
    case Tag::Stacks:
      return 2;
    case Tag::Samples:
      return 8;
    default:
      return 4;
  }
}

// Calls table(tag, rows, first) for each table of columns. Rows before `first` are blanks, and not stored.
template <class AnyProfile, class Visitor>
void visit_tables(AnyProfile& profile, Visitor table) {
  table(Tag::Modules, profile.modules, 1);
  table(Tag::Frames, profile.frames, 0);
  table(Tag::Stacks, profile.stacks, 1);
  table(Tag::Threads, profile.threads, 0);
  table(Tag::Samples, profile.samples, 0);
  table(Tag::Wakeups, profile.wakeups, 0);
}

}  // namespace scorch::profile_file
