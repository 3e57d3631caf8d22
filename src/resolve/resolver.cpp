#include "scorch/resolve/resolver.h"

#include <algorithm>

#include "frame_namer.h"
#include "process_history.h"
#include "scorch/base/error.h"
#include "scorch/capture/clocks.h"
#include "scorch/heap/ledger.h"
#include "shared_code.h"
#include "stack_tree.h"
#include "time_ledger.h"
#include "wakers.h"

namespace scorch {
namespace {

constexpr std::string_view kAlreadyUnwound =
    "libunwind was not used on stacks that scorch had unwound while recording\n"
    "to keep the copies of the stacks for it, record with --unwinder libunwind";

// The profile being made. Until it is taken, its samples' stacks are those of `tree`, whose frames stand for
// locations, and their times are on the recording's clock.
struct Draft {
  struct ThreadMemory {
    uint64_t name_version = 0;
    ThreadId id{};
    StackTree::Memory last_stack;
  };

  Draft(ProcessTable& processes, ScriptNames& scripts, NamePrefetcher& prefetcher)
      : tree(processes, scripts, prefetcher, builder) {}

  ProfileBuilder builder;
  StackTree tree;
  absl::flat_hash_map<int32_t, ThreadMemory> threads;
};

}  // namespace

class Resolver::State final : private TimeLedger::Book {
 public:
  explicit State(ResolveOptions options) : options_(std::move(options)), processes_(options_, true) {}

  void write(const capture::Record& record) {
    if (!unwinder_ && !std::holds_alternative<capture::Session>(record)) fail("the recording has no header");
    if (const auto* sample = std::get_if<capture::Sample>(&record)) return add_sample(*sample);
    if (unwinder_ && std::holds_alternative<capture::Session>(record))
      fail("the recording has a second header");
    ledger_.apply(record);
    processes_.apply(record);
    history_.apply(record);
    std::visit([this](const auto& other) { note(other); }, record);
  }

  Profile take_profile();
  const std::set<std::string>& missing_binaries() const { return missing_; }

 private:
  void note(const capture::Session& session) {
    session_ = session;
    start_ns_ = session.start_ns;
    if (session_.events.size() > Profile::kMaxEvents) session_.events.resize(Profile::kMaxEvents);
    unwinder_.emplace(session, options_.unwinder);
    if (const auto first = heap::first_heap_event(session_.events)) heap_.emplace(*first, start_ns_, rows());
  }
  void note(const capture::Mapping& mapping) {
    if (mapping.pid == -1) kernel_.add(mapping);
  }
  void note(const capture::Exit& exit) {
    if (const auto found = draft_->threads.find(exit.task.tid); found != draft_->threads.end())
      draft_->threads.erase(found);
    if (heap_ && processes_.process(exit.task.pid).live_threads <= 0) {
      heap_->end_process(exit.task.pid, exit.time_ns, heap::Ledger::Ending::Exit);
      latest_ns_ = std::max(latest_ns_, exit.time_ns);
    }
  }
  void note(const capture::Comm& comm) {
    if (heap_ && comm.exec) heap_->end_process(comm.task.pid, comm.time_ns, heap::Ledger::Ending::Exec);
  }
  void note(const capture::Allocation& allocation) {
    if (heap_) heap_->allocate(allocation);
  }
  void note(const capture::Release& release) {
    if (heap_) heap_->release(release);
    latest_ns_ = std::max(latest_ns_, release.time_ns);
  }
  void note(const capture::CpuTime& counted) { latest_ns_ = std::max(latest_ns_, counted.time_ns); }
  void note(const capture::Switch& switched) { latest_ns_ = std::max(latest_ns_, switched.time_ns); }
  void note(const capture::Wait& wait) { latest_ns_ = std::max(latest_ns_, wait.time_ns); }
  void note(const capture::KernelSymbol& symbol) { kernel_.add(symbol); }
  void note(const capture::ScriptFunction& function) { scripts_.add(function); }
  void note(const capture::Lost& lost) { draft_->builder.profile().info.lost_records += lost.records; }
  void note(const capture::Throttled& throttled) {
    draft_->builder.profile().info.throttled_ns += throttled.duration_ns;
  }
  void note(const capture::Note& note) {
    constexpr size_t kMaxNotes = 100;
    if (notes_.size() < kMaxNotes && std::count(notes_.begin(), notes_.end(), note.text) == 0)
      notes_.emplace_back(note.text);
  }
  void note(const capture::End& end) {
    latest_ns_ = std::max(latest_ns_, end.time_ns);
    draft_->builder.profile().totals = end.totals;
  }
  void note(const auto&) {}

  Draft::ThreadMemory& memory_of(capture::Task task) {
    const ThreadState& thread = processes_.thread(task);
    Draft::ThreadMemory& memory = draft_->threads[task.tid];
    if (std::exchange(memory.name_version, thread.name_version) != thread.name_version) {
      ProfileBuilder& builder = draft_->builder;
      const std::string& process_name = processes_.process(task.pid).name;
      memory.id = builder.intern(
          Thread{.pid = task.pid,
                 .tid = task.tid,
                 .name = builder.intern(thread.name),
                 .process_name = builder.intern(process_name.empty() ? thread.name : process_name),
                 .started_ns = history_.start_of(task.pid)});
    }
    return memory;
  }

  ThreadId thread_id(capture::Task task) override { return memory_of(task).id; }
  StackId unsampled() override { return draft_->tree.called_from(StackId::Empty, location::Unsampled{}); }
  StackId waiting(StackId stack, WaitKind kind) override {
    return draft_->tree.called_from(stack, location::Wait{kind});
  }
  std::vector<Wakeup>& wakeups() override { return draft_->builder.profile().wakeups; }
  std::vector<Sample>& rows() override { return draft_->builder.profile().samples; }

  void add_sample(const capture::Sample& sample);
  void expand_stacks(Draft& draft);

  ResolveOptions options_;
  capture::Session session_;
  ProcessTable processes_;
  ProcessHistory history_;
  NamePrefetcher prefetcher_{!options_.saves_memory};
  KernelNames kernel_;
  std::optional<SampleUnwinder> unwinder_;
  ScriptNames scripts_;
  std::optional<Draft> draft_{std::in_place, processes_, scripts_, prefetcher_};
  TimeLedger ledger_{*this};
  std::optional<heap::Ledger> heap_;  // until the first profile is taken
  std::vector<std::string> notes_;
  std::set<std::string> missing_;
  uint64_t start_ns_ = 0;
  uint64_t latest_ns_ = 0;
};

void Resolver::State::add_sample(const capture::Sample& sample) {
  if (!sample.blocking && sample.event >= session_.events.size())
    fail("a sample is of event {}, which the recording does not have", sample.event);
  Draft::ThreadMemory& memory = memory_of(sample.task);
  Process& process = processes_.process(sample.task.pid);
  Sample row{.time_ns = sample.time_ns,
             .weight = sample.period,
             .thread = memory.id,
             .cpu = sample.cpu,
             .event = static_cast<EventId>(sample.event),
             .end = sample.chain_end};
  if (sample.walked) {
    process.in_exec = false;
    if (options_.unwinder == UnwinderKind::Libunwind) note(capture::Note{kAlreadyUnwound});
    row.stack = draft_->tree.add_walked(sample, process, memory.last_stack);
  } else {
    const UserStack& user = unwinder_->unwind(sample, process);
    row.stack = draft_->tree.add_unwound(sample, user, process, memory.last_stack);
    row.end = user.end;
  }
  if (start_ns_ == 0) start_ns_ = sample.time_ns;
  latest_ns_ = std::max(latest_ns_, sample.time_ns);
  if (heap_ && heap_->take_stack(row)) return;
  if (!sample.blocking) rows().push_back(row);
  ledger_.add_sample(sample, row);
}

// Distinct locations have distinct frames, so the expanded stacks are distinct without being interned.
void Resolver::State::expand_stacks(Draft& draft) {
  Table<StackId, StackNode> tree = draft.tree.take_nodes();
  auto runs = name_locations(draft.tree.locations(), processes_, kernel_, draft.builder, missing_);
  name_shared_code(draft.tree.locations(), tree, runs, draft.builder);
  prefetcher_.stop();
  Profile& profile = draft.builder.profile();
  size_t node_count = 1;
  for (auto node = tree.begin() + 1; node != tree.end(); ++node)
    node_count += runs[static_cast<LocationId>(node->frame)].count;
  if (node_count > UINT32_MAX) fail("the recording has too many distinct stacks\nrecord with --rotate");
  profile.stacks.reserve(node_count);
  // Each node's `caller` is overwritten with the stack that it became.
  for (auto node = tree.begin() + 1; node != tree.end(); ++node) {
    const FrameRun run = runs[static_cast<LocationId>(node->frame)];
    StackId stack = tree[node->caller].caller;
    for (uint32_t i = 0; i < run.count; ++i)
      stack = profile.stacks.add({stack, static_cast<FrameId>(run.first + i)});
    node->caller = stack;
  }
  for (Sample& sample : profile.samples) {
    sample.stack = tree[sample.stack].caller;
    sample.time_ns -= std::min(sample.time_ns, start_ns_);
  }
  for (Wakeup& wakeup : profile.wakeups) {
    wakeup.stack = tree[wakeup.stack].caller;
    wakeup.time_ns -= std::min(wakeup.time_ns, start_ns_);
  }
  keep_true_wakers(profile);
}

Profile Resolver::State::take_profile() {
  missing_.clear();
  latest_ns_ = std::max(latest_ns_, start_ns_);
  ledger_.settle(latest_ns_);
  if (heap_) heap_->settle(latest_ns_);
  heap_.reset();
  expand_stacks(*draft_);
  history_.finish(draft_->builder, start_ns_);
  Profile profile = std::move(draft_->builder).finish();
  draft_.emplace(processes_, scripts_, prefetcher_);
  processes_.drop_unmapped_modules();
  for (const capture::EventInfo& event : session_.events)
    profile.events.push_back({event.name, event.unit, event.frequency_hz, event.period, 0, event.kind});
  if (const auto clocks = capture::accounted_clocks(session_.events); session_.off_cpu && !clocks.empty())
    profile.events.at(clocks.front()).kind = EventKind::WallTime;
  RunInfo& info = profile.info;
  info.command = session_.command;
  info.host = session_.host;
  info.kernel = session_.kernel;
  info.arch = session_.arch;
  info.start_clock_ns = start_ns_;
  if (session_.start_unix_ns != 0)
    info.start_unix_ns =
        session_.start_unix_ns + (session_.start_ns != 0 ? start_ns_ - session_.start_ns : 0);
  info.duration_ns = latest_ns_ - start_ns_;
  info.notes = std::exchange(notes_, {});
  info.labels = session_.labels;
  start_ns_ = latest_ns_;
  return profile;
}

Resolver::Resolver(ResolveOptions options) : state_(std::make_unique<State>(std::move(options))) {}
Resolver::~Resolver() = default;

void Resolver::write(const capture::Record& record) { state_->write(record); }
Profile Resolver::take_profile() { return state_->take_profile(); }

std::vector<std::string> Resolver::missing_binaries() const {
  return {state_->missing_binaries().begin(), state_->missing_binaries().end()};
}

}  // namespace scorch
