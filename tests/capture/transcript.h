#pragma once

#include <functional>
#include <string>
#include <vector>

#include "scorch/base/format.h"
#include "scorch/capture/schema.h"

namespace scorch::test {

// Spells out every field of each record, one line a record.
class Transcript final : public capture::RecordSink {
 public:
  void write(const capture::Record& record) override {
    lines.push_back(std::visit([](const auto& fields) { return spell(fields); }, record));
  }

  // The lines of one kind of record.
  std::vector<std::string> only(std::string_view kind) const {
    std::vector<std::string> found;
    for (const std::string& line : lines)
      if (line.starts_with(kind)) found.push_back(line);
    return found;
  }

  std::vector<std::string> lines;

 private:
  static std::string spell(capture::Task task) { return formatted("{}/{}", task.pid, task.tid); }
  static std::string spell(std::span<const uint64_t> chain) {
    std::string text;
    for (const uint64_t address : chain) text += formatted("{}{:x}", text.empty() ? "" : ",", address);
    return text;
  }
  struct Speller {
    std::string text;
    void operator()(const auto&... fields) { ((text += " " + word(fields)), ...); }
    void added(const auto&... fields) { (*this)(fields...); }
    static std::string word(capture::Task task) { return spell(task); }
    static std::string word(std::string_view field) { return std::string(field); }
    static std::string word(Bytes field) { return to_hex(field); }
    template <class Number>
    requires std::is_scalar_v<Number>
    static std::string word(Number field) { return std::to_string(static_cast<int64_t>(field)); }
  };
  // Kinds with no spelling of their own.
  template <class Kind>
  requires requires { capture::Schema<Kind>::kTag; }
  static std::string spell(const Kind& r) {
    Speller speller{formatted("tag{}", capture::Schema<Kind>::kTag.number)};
    if constexpr (capture::Timed<Kind>) speller(r.time_ns);
    capture::Schema<Kind>::fields(r, speller);
    return speller.text;
  }
  static std::string spell(const capture::Session& r) {
    std::string text =
        formatted("session {} {} {} '{}' {} {} {} {} {}", static_cast<int>(r.arch), r.start_ns,
                  r.start_unix_ns, r.command, r.host, r.kernel, r.off_cpu, r.imported, r.written_unix_ns);
    for (const auto& e : r.events)
      text += formatted(" {}:{}:{}:{}", e.name, static_cast<int>(e.unit), e.frequency_hz, e.period);
    return text;
  }
  static std::string spell(const capture::Sample& r) {
    std::string text = formatted("sample {} {} e{} x{} k[{}] u[{}]", r.time_ns, spell(r.task), r.event,
                                 r.period, spell(r.kernel_chain), spell(r.user_chain));
    if (r.cpu != UINT16_MAX) text += formatted(" cpu{}", r.cpu);
    if (r.walked) text += " walked";
    if (r.chain_end != StackEnd::Unknown) text += formatted(" end{}", static_cast<int>(r.chain_end));
    if (r.blocking) text += " blocking";
    for (unsigned n = 0; r.registers != nullptr && n < Registers::kMax; ++n)
      if (r.registers->has(n)) text += formatted(" r{}={:x}", n, r.registers->value[n]);
    constexpr size_t kSpeltBytes = 32;
    if (r.stack.size() > kSpeltBytes)
      return text + formatted(" stack #{}", std::hash<std::string_view>()(as_text(r.stack)));
    return r.stack.empty() ? text : text + " stack " + to_hex(r.stack);
  }
  static std::string spell(const capture::Mapping& r) {
    return formatted("map {} {} {:x}+{:x}@{:x} {} id={} {}:{}:{}", r.time_ns, r.pid, r.start, r.length,
                     r.file_offset, r.path, to_hex(r.build_id), r.stamp.inode, r.stamp.size,
                     r.stamp.modified_ns);
  }
  static std::string spell(const capture::Comm& r) {
    return formatted("comm {} {} {} {}", r.time_ns, spell(r.task), r.name, r.exec);
  }
  static std::string spell(const capture::Fork& r) {
    return formatted("fork {} {} {}", r.time_ns, spell(r.task), spell(r.parent));
  }
  static std::string spell(const capture::Exit& r) {
    return formatted("exit {} {}", r.time_ns, spell(r.task));
  }
  static std::string spell(const capture::Switch& r) {
    return formatted("switch {} {} {} {}", r.time_ns, spell(r.task), r.out, r.preempted);
  }
  static std::string spell(const capture::CpuTime& r) {
    return formatted("cpu {} {} {}", r.time_ns, spell(r.task), r.used_ns);
  }
  static std::string spell(const capture::CpuTotal& r) {
    return formatted("total {} {} {} {}", r.time_ns, r.used_ns, r.includes_teardown, r.polling_ns);
  }
  static std::string spell(const capture::Allocation& r) {
    return formatted("alloc {} {} {:x}+{} /{}", r.time_ns, spell(r.task), r.address, r.size, r.interval);
  }
  static std::string spell(const capture::Release& r) {
    return formatted("release {} {} {:x}+{}", r.time_ns, r.pid, r.address, r.size);
  }
  static std::string spell(const capture::Lost& r) { return formatted("lost {}", r.records); }
  static std::string spell(const capture::Throttled& r) { return formatted("throttled {}", r.duration_ns); }
  static std::string spell(const capture::Vdso& r) { return "vdso " + to_hex(r.image); }
  static std::string spell(const capture::KernelSymbol& r) {
    return formatted("symbol {:x}+{:x} {} [{}]", r.start, r.size, r.name, r.module);
  }
  static std::string spell(const capture::Note& r) { return formatted("note {}", r.text); }
  static std::string spell(const capture::End& r) {
    std::string text = formatted("end {}", r.time_ns);
    for (const Total& total : r.totals)
      text += formatted(" {}:{}:{}", total.name, total.value, static_cast<int>(total.unit));
    return text;
  }
};

}  // namespace scorch::test
