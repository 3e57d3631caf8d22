#include "drainer.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "scorch/base/byte_cursor.h"
#include "scorch/base/clock.h"

namespace scorch::recorder {
namespace {

// Below this many records a second, waking for each costs too little to matter.
constexpr uint64_t kPromptRateHz = 400;
constexpr uint64_t kRateWindowNs = 50'000'000;
constexpr uint64_t kLongestBatchMs = 8;
constexpr uint64_t kBatchesPerFill = 8;
constexpr int kWithoutBellMs = 1;

void watch(const UniqueFd& poll, const UniqueFd& fd) {
  epoll_event event{.events = EPOLLIN, .data = {}};
  if (::epoll_ctl(poll.get(), EPOLL_CTL_ADD, fd.get(), &event) != 0) fail_errno("cannot wait for samples");
}

sigset_t only_sigio() {
  sigset_t signals;
  ::sigemptyset(&signals);
  ::sigaddset(&signals, SIGIO);
  return signals;
}

std::vector<perf::RingReader> readers_of(const std::vector<Ring>& rings) {
  std::vector<perf::RingReader> readers;
  for (const Ring& ring : rings) readers.push_back(ring.reader());
  return readers;
}

}  // namespace

Drainer::Drainer(const std::vector<Ring>& rings, capture::PerfDecoder& decoder, capture::RecordSink& sink,
                 Settings settings)
    : rings_(rings),
      decoder_(decoder),
      sink_(sink),
      settings_(std::move(settings)),
      stop_event_(::eventfd(0, EFD_CLOEXEC)),
      merger_(readers_of(rings), decoder) {
  const sigset_t signals = only_sigio();
  sample_signal_.reset(::signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
  for (size_t batched = 0; batched < polls_.size(); ++batched) {
    polls_[batched].reset(::epoll_create1(EPOLL_CLOEXEC));
    watch(polls_[batched], stop_event_);
    if ((batched & kBatchSamples) == 0) watch(polls_[batched], sample_signal_);
    for (const Ring& ring : rings) {
      const size_t kind = ring.kind == RingKind::Steady ? kBatchSamples
                          : ring.kind == RingKind::Bell ? kBatchMappings
                                                        : 0;
      if ((batched & kind) == 0) watch(polls_[batched], ring.fd);
    }
  }
  thread_ = std::thread([this] { run(); });
}

Drainer::~Drainer() {
  stopping_ = true;
  ::eventfd_write(stop_event_.get(), 1);
  thread_.join();
}

void Drainer::drain_then(const std::function<void(uint64_t horizon_ns)>& job) {
  const std::lock_guard lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
  uint64_t horizon_ns = now_ns();
  if (drain(horizon_ns)) drain(horizon_ns = now_ns());
  job(horizon_ns);
}

void Drainer::run() {
  request_prompt_wakeups();
  const sigset_t signals = only_sigio();
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  const auto batch_ms =
      static_cast<int>(std::min(settings_.steady_fill_ns / kBatchesPerFill / 1'000'000, kLongestBatchMs));
  std::array<epoll_event, 64> ready;
  while (!stopping_) {
    bool left_some = false;
    size_t batched = 0;
    {
      const std::lock_guard lock(mutex_);
      try {
        const uint64_t horizon_ns = now_ns();
        left_some = drain(horizon_ns);
        if (batch_ms > 0) batched = choose_poll(horizon_ns);
        batches_mappings_ = (batched & kBatchMappings) != 0;
      } catch (...) {
        failure_ = std::current_exception();
        return;
      }
    }
    tend_sample_signal((batched & kBatchSamples) == 0);
    int timeout_ms = batched != 0 ? batch_ms : -1;
    if (!has_bell_ && (batched & kBatchMappings) == 0) timeout_ms = kWithoutBellMs;
    if (left_some) timeout_ms = 0;
    ::epoll_wait(polls_[batched].get(), ready.data(), ready.size(), timeout_ms);
    if (signalfd_siginfo taken; signal_wanted_ns_)
      std::ignore = ::read(sample_signal_.get(), &taken, sizeof taken);
  }
}

// Any wake-up costs the program a second interrupt for the sample, even if no one is waiting. A signal is the
// one kind that can be turned off. That takes a call for each event, so it is not done for a short lull.
void Drainer::tend_sample_signal(bool is_wanted) {
  constexpr uint64_t kLullNs = 100'000'000;
  if (!settings_.signal_samples_to) return;
  if (is_wanted) {
    if (!std::exchange(signal_wanted_ns_, now_ns())) settings_.signal_samples_to(::gettid());
  } else if (signal_wanted_ns_ && now_ns() - *signal_wanted_ns_ > kLullNs) {
    signal_wanted_ns_.reset();
    settings_.signal_samples_to(0);
  }
}

bool Drainer::drain(uint64_t horizon_ns) {
  return merger_.drain(horizon_ns, [this](Bytes record, size_t ring) {
    if (rings_[ring].kind == RingKind::Bell) return;
    const uint32_t type = ByteCursor(record).read<perf_event_header>().type;
    window_samples_ += type == PERF_RECORD_SAMPLE;
    window_mappings_ += type == PERF_RECORD_MMAP2 || type == PERF_RECORD_FORK || type == PERF_RECORD_COMM;
    if (type == PERF_RECORD_LOST) settings_.on_overflow(rings_[ring].kind);
    if (settings_.repeatable_sources.empty() || !is_repeat(record, ring)) decoder_.decode(record, sink_);
  });
}

// Other kinds of record do no harm when they come twice.
bool Drainer::is_repeat(Bytes record, size_t ring) {
  ByteCursor in(record);
  const uint32_t type = in.read<perf_event_header>().type;
  const auto id = in.read<uint64_t>();
  if (type == PERF_RECORD_EXIT) chosen_ids_.erase(in.read<int32_t>());  // the tid follows two pids
  if (type != PERF_RECORD_SAMPLE) return false;
  in.skip(sizeof(uint64_t));  // the address
  const uint64_t slot = uint64_t{ring} << 32 | settings_.repeatable_sources.at(id);
  return chosen_ids_[in.read<capture::Task>().tid].try_emplace(slot, id).first->second != id;
}

size_t Drainer::choose_poll(uint64_t now_ns) {
  if (const uint64_t span_ns = now_ns - window_start_ns_; span_ns >= kRateWindowNs) {
    many_samples_ = std::exchange(window_samples_, 0) * kNsPerSecond / span_ns > kPromptRateHz;
    many_mappings_ = std::exchange(window_mappings_, 0) * kNsPerSecond / span_ns > kPromptRateHz;
    window_start_ns_ = now_ns;
  }
  const auto is_urgent = [](const std::function<bool()>& ask) { return ask && ask(); };
  return (many_samples_ && !is_urgent(settings_.urgency.samples) ? kBatchSamples : 0) |
         (many_mappings_ && !is_urgent(settings_.urgency.mappings) ? kBatchMappings : 0);
}

}  // namespace scorch::recorder
