#include "sample_holder.h"

#include <algorithm>

#include "scorch/base/clock.h"

namespace scorch::recorder {
namespace {

bool is_held(const Source& source) {
  return source.ring == RingKind::Steady && source.role == capture::EventRole::Samples;
}

}  // namespace

SampleHolder::SampleHolder(capture::StackRequests& requests, EventRings& rings, const ClockDither& dither,
                           capture::RecordSink& next, bool can_use_ptrace)
    : rings_(rings),
      next_(next),
      can_use_ptrace_(can_use_ptrace),
      settings_{requests,
                [&rings, &dither](uint64_t time_ns) {
                  return std::ranges::any_of(rings.plan().sources, [&](const Source& source) {
                    return is_held(source) && dither.keeps(source.event, time_ns);
                  });
                },
                [this] { drainer_->wake(); }} {
  for (const Ring& ring : rings.rings()) {
    if (ring.kind == RingKind::Steady) cpus_[ring.cpu].ring = &ring;
  }
}

void SampleHolder::start(Drainer& drainer) {
  drainer_ = &drainer;
  settings_.requests.listen([this](bool any) { set_holding(any); });
}

void SampleHolder::stop() {
  settings_.requests.listen(nullptr);
  set_holding(false);
  for (auto& [number, cpu] : cpus_) {
    if (cpu.holder) cpu.holder->stop();
  }
}

void SampleHolder::set_holding(bool holding) {
  if (std::exchange(holding_, holding) == holding) return;
  const auto source = std::ranges::find_if(rings_.plan().sources, is_held);
  for (auto& [number, cpu] : cpus_) {
    if (!cpu.holder) {
      const Bytes mapped = cpu.ring->region.bytes();
      const auto& control = *reinterpret_cast<const perf_event_mmap_page*>(mapped.data());
      cpu.holder = std::make_unique<CpuHolder>(
          number, NewestSample(control, mapped.subspan(control.data_offset), source->attr), settings_);
    }
    if (!holding) cpu.holding_since_ns = UINT64_MAX;
    if (const pid_t thread = cpu.holder->thread_id(); thread != 0) {
      // The signal comes with a wake-up of whoever polls the ring.
      drainer_->set_watching(cpu.ring->fd.get(), !holding);
      rings_.events().signal_samples_to(number, holding ? thread : 0);
    }
    if (holding) cpu.holding_since_ns = now_ns();
  }
}

void SampleHolder::write(const capture::Record& record) {
  if (const auto* exit = std::get_if<capture::Exit>(&record)) gainless_.erase(exit->task.tid);
  const auto* sample = std::get_if<capture::Sample>(&record);
  const auto cpu = sample != nullptr && !sample->blocking ? cpus_.find(sample->cpu) : cpus_.end();
  if (cpu == cpus_.end() || sample->time_ns < cpu->second.holding_since_ns || sample->registers == nullptr)
    return next_.write(record);
  capture::Sample completed = *sample;
  complete(completed, cpu->second);
  if ((held_ + moved_ + unreadable_) > 1000) write_note();
  next_.write(completed);
}

void SampleHolder::complete(capture::Sample& sample, Cpu& cpu) {
  const auto is_steady = [&](const Source& source) {
    return is_held(source) && source.event == sample.event;
  };
  if (std::ranges::none_of(rings_.plan().sources, is_steady)) return;
  if (!cpu.holder->take(sample, reading_)) {
    if (settings_.requests.of(sample.task.pid)) ++moved_;
    return;
  }
  if (reading_.outcome == CpuHolder::Outcome::Moved) ++moved_;
  if (reading_.outcome == CpuHolder::Outcome::Unreadable) ++unreadable_;
  if (reading_.outcome != CpuHolder::Outcome::Held) return;
  ++held_;
  note_gain(sample);
  sample.runtime_state = reading_.runtime_state;
  sample.outer_stack_address = reading_.stack.outer.address;
  sample.outer_stack = reading_.stack.outer.bytes();
  // As a last check, the two copies must start alike, unless a system call is writing there. Further up they
  // may run on into memory that other threads change.
  constexpr size_t kComparedBytes = 4096;
  const StackCopy& whole = reading_.stack.inner;
  const size_t compared = std::min({kComparedBytes, whole.size, sample.stack.size()});
  if (whole.size != 0 && whole.address == sample.registers->value[sp_register(kHostArch)] &&
      (!sample.kernel_chain.empty() ||
       as_text(whole.bytes().first(compared)) == as_text(sample.stack.first(compared))))
    reading_.stack.give_to(sample);
}

// Holding costs far more than sampling, and one deep moment must not cost a compiler its whole run. Starting
// again loses a dozen samples' outer frames, so it goes on for several times as many that gain nothing.
void SampleHolder::note_gain(const capture::Sample& sample) {
  constexpr unsigned kMostGainless = 64;
  const WholeStack& whole = reading_.stack;
  if (whole.inner.size == 0 || whole.inner.size > sample.stack.size() || whole.outer.size != 0) {
    gainless_.erase(sample.task.pid);
  } else if (++gainless_[sample.task.pid] == kMostGainless) {
    gainless_.erase(sample.task.pid);
    settings_.requests.copies_suffice(sample.task.pid);
  }
}

void SampleHolder::write_note() {
  constexpr uint64_t kLeastMissed = 20;
  const uint64_t missed = moved_ + unreadable_;
  if (noted_ || missed < kLeastMissed || missed < held_ / 10) return;
  noted_ = true;
  const std::string note =
      formatted("many samples lack their outer frames or their Python frames, because {}; record as root{}",
                unreadable_ > moved_
                    ? "you may not read the program's memory"
                    : "their threads would not give way to scorch, as on a crowded CPU or at a high priority",
                can_use_ptrace_ && moved_ >= unreadable_ ? ", or with --sampler ptrace" : "");
  next_.write(capture::Note{note});
}

}  // namespace scorch::recorder
