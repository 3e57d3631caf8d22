#include "heap_recording.h"

#include <utility>

#include "scorch/base/suggestion.h"
#include "scorch/base/text.h"
#include "scorch/heap/ledger.h"
#include "scorch/heap/preload.h"

namespace scorch::recorder {
namespace {

constexpr size_t kMostProgramsNamed = 8;

const RecordOptions& checked_for_heap(const RecordOptions& options) {
  if (options.is_attached() || options.is_cpu_wide())
    fail("--heap needs to start the program, so it cannot go with -p, -t, -a or -C\n{}", heap::kAlternative);
  const std::string& program = options.command.at(0);
  if (const std::string obstacle = heap::obstacle_in(program); !obstacle.empty())
    fail("cannot record the heap of {}: {}\n{}", printable(program), obstacle, heap::kAlternative);
  return options;
}

}  // namespace

HeapRecording::HeapRecording(const RecordOptions& options)
    : options_(checked_for_heap(options)),
      channel_(options.heap_interval),
      environment_{"LD_PRELOAD=" + heap::preload_list(), channel_.variable()} {}

std::vector<RecordSource*> HeapRecording::start(std::vector<capture::EventInfo>& events) {
  event_ = static_cast<uint8_t>(events.size());
  for (capture::EventInfo& event : heap::heap_events(options_.heap_interval))
    events.push_back(std::move(event));
  if (events.size() > Profile::kMaxEvents) fail("a recording takes at most {} events", Profile::kMaxEvents);
  if (options_.stack_requests != nullptr && options_.stack_requests->make_state_reader)
    frames_.emplace(channel_, *options_.stack_requests);
  std::vector<RecordSource*> sources;
  for (size_t lane = 0; lane < heap::Channel::kLanes; ++lane)
    sources.push_back(&lanes_.emplace_back(*this, lane));
  return sources;
}

void HeapRecording::Lane::refresh() {
  old_until_ = std::exchange(head_, owner_.channel_.refresh(index_));
  if (index_ == 0) owner_.tell_interpreters();
}

// The live unwinder can recognise an interpreter at any time, so this is done at each drain.
void HeapRecording::tell_interpreters() {
  if (!frames_) return;
  for (const int32_t pid : processes_)
    channel_.ask_for_questions(pid, options_.stack_requests->of(pid).runtime_state);
}

std::optional<RecordSource::Front> HeapRecording::Lane::front() {
  if (!front_) front_ = owner_.channel_.front(index_);
  if (!front_) return std::nullopt;
  return Front{front_->block.time_ns, front_->position < old_until_};
}

void HeapRecording::Lane::pop(capture::RecordSink& sink) {
  const std::optional<heap::Message> message = std::exchange(front_, std::nullopt);
  if (!message) return;
  owner_.write(*message, index_, sink);
  owner_.channel_.pop(index_, *message);
}

void HeapRecording::write(const heap::Message& message, size_t lane, capture::RecordSink& sink) {
  const capture::Allocation& block = message.block;
  switch (message.kind) {
    case heap::Message::Kind::Working:
      awaited_.erase(block.task.pid);
      break;
    case heap::Message::Kind::OwnAllocator:
      give_up_on(block.task.pid);
      break;
    case heap::Message::Kind::Allocation: {
      const std::string state = frames_ ? frames_->take(lane, message.position) : std::string();
      sink.write(capture::Sample{.time_ns = block.time_ns,
                                 .task = block.task,
                                 .event = event_,
                                 .registers = &message.registers,
                                 .stack = message.stack,
                                 .runtime_state = as_bytes(state)});
      sink.write(block);
      break;
    }
    case heap::Message::Kind::Release:
      sink.write(capture::Release{block.time_ns, block.task.pid, block.address, block.size});
  }
  if (const uint64_t lost = channel_.take_losses()) {
    lost_ += lost;
    sink.write(capture::Lost{lost});
  }
}

void HeapRecording::observe(const capture::Record& record) {
  if (const auto* fork = std::get_if<capture::Fork>(&record)) {
    processes_.insert(fork->task.pid);
  } else if (const auto* comm = std::get_if<capture::Comm>(&record)) {
    if (!comm->exec) return;
    give_up_on(comm->task.pid);
    processes_.insert(comm->task.pid);
    awaited_[comm->task.pid] = comm->name;
  } else if (const auto* exit = std::get_if<capture::Exit>(&record)) {
    give_up_on(exit->task.tid);
    processes_.erase(exit->task.tid);
  }
}

void HeapRecording::give_up_on(int32_t pid) {
  const auto program = awaited_.extract(pid);
  if (program && unseen_.size() < kMostProgramsNamed) unseen_.insert(printable(program.mapped()));
}

std::vector<std::string> HeapRecording::take_notes() {
  channel_.close();
  while (!awaited_.empty()) give_up_on(awaited_.begin()->first);
  std::vector<std::string> notes;
  if (!unseen_.empty()) {
    notes.push_back(formatted(
        "the allocations of {} were not recorded: such a program is static, setuid, sanitized or has its own "
        "allocator, or ran as another user, in a container or without LD_PRELOAD\n{}",
        comma_list({unseen_.begin(), unseen_.end()}), heap::kAlternative));
  }
  if (const uint64_t lost = lost_ + channel_.take_losses()) {
    notes.push_back(
        formatted("{} sampled allocations or frees were lost, so the heap's figures are not exact\n"
                  "sample less often, with a larger --heap-interval",
                  grouped_digits(lost)));
  }
  if (channel_.was_behind()) {
    notes.emplace_back(
        "scorch fell behind, and for a while sampled far fewer allocations, so the heap's figures are rough\n"
        "leave it a CPU, or choose a larger --heap-interval");
  }
  return notes;
}

}  // namespace scorch::recorder
