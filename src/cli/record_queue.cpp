#include "record_queue.h"

#include <utility>

namespace scorch::cli {
namespace {

constexpr size_t kMaxQueuedBytes = size_t{64} << 20;

// Points a record's views at copies.
struct ViewCopier {
  std::vector<std::vector<std::byte>>& parts;

  template <class View>
  void own(View& view) {
    if (view.empty()) return;
    const Bytes bytes = std::as_bytes(std::span(view));
    view = {reinterpret_cast<decltype(view.data())>(parts.emplace_back(bytes.begin(), bytes.end()).data()),
            view.size()};
  }

  void operator()(capture::Sample& sample) {
    std::span registers{sample.registers, sample.registers != nullptr ? size_t{1} : 0};
    own(registers);
    sample.registers = registers.data();
    own(sample.kernel_chain);
    own(sample.user_chain);
    own(sample.stack);
  }
  void operator()(capture::Mapping& mapping) {
    own(mapping.path);
    own(mapping.build_id);
  }
  void operator()(capture::KernelSymbol& symbol) {
    own(symbol.name);
    own(symbol.module);
  }
  void operator()(capture::Comm& comm) { own(comm.name); }
  void operator()(capture::Vdso& vdso) { own(vdso.image); }
  void operator()(capture::Note& note) { own(note.text); }
  template <class WithoutViews>
  void operator()(WithoutViews&) {}
};

}  // namespace

void RecordQueue::write(const capture::Record& record) {
  const std::lock_guard lock(mutex_);
  if (bytes_ > kMaxQueuedBytes && std::holds_alternative<capture::Sample>(record)) {
    ++dropped_;
    return;
  }
  Entry& entry = entries_.emplace_back(Entry{record});
  std::visit(ViewCopier{entry.parts}, entry.record);
  bytes_ += sizeof entry;
  for (const auto& part : entry.parts) bytes_ += part.size();
}

void RecordQueue::drain_into(std::initializer_list<capture::RecordSink*> sinks) {
  std::unique_lock lock(mutex_);
  const std::vector<Entry> entries = std::exchange(entries_, {});
  const uint64_t dropped = std::exchange(dropped_, 0);
  bytes_ = 0;
  lock.unlock();
  for (capture::RecordSink* sink : sinks) {
    for (const Entry& entry : entries) sink->write(entry.record);
    if (dropped > 0) sink->write(capture::Lost{dropped});
  }
}

}  // namespace scorch::cli
