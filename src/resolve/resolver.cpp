#include "scorch/resolve/resolver.h"

#include <algorithm>

#include "frame_namer.h"
#include "name_prefetcher.h"
#include "sample_unwinder.h"
#include "scorch/base/error.h"
#include "scorch/capture/clocks.h"
#include "time_ledger.h"

namespace scorch {
namespace {

// The profile being made. Until it is taken, its samples' stacks are those of `tree`, whose frames stand for
// locations, and their times are on the recording's clock.
struct Draft {
  struct Step {
    LocationId location;
    StackId stack;
  };
  struct ThreadMemory {
    uint64_t name_version = 0;
    ThreadId id{};
    std::vector<Step> last_stack;  // root first; the next one mostly repeats it
  };

  ProfileBuilder builder;
  std::optional<ProfileBuilder> tree{std::in_place};
  Locations locations;
  absl::flat_hash_map<int32_t, ThreadMemory> threads;
  absl::flat_hash_map<const JitCode*, std::shared_ptr<JitCode>> jit_code;  // outlives its process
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
  }
  void note(const capture::Mapping& mapping) {
    if (mapping.pid == -1) kernel_.add(mapping);
  }
  void note(const capture::Exit& exit) {
    if (const auto found = draft_->threads.find(exit.task.tid); found != draft_->threads.end())
      draft_->threads.erase(found);
  }
  void note(const capture::CpuTime& counted) { latest_ns_ = std::max(latest_ns_, counted.time_ns); }
  void note(const capture::Switch& switched) { latest_ns_ = std::max(latest_ns_, switched.time_ns); }
  void note(const capture::KernelSymbol& symbol) { kernel_.add(symbol); }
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
      memory.id = builder.intern(Thread{task.pid, task.tid, builder.intern(thread.name),
                                        builder.intern(process_name.empty() ? thread.name : process_name)});
    }
    return memory;
  }

  ThreadId thread_id(capture::Task task) override { return memory_of(task).id; }
  StackId with_marker(StackId stack, TimeLedger::Marker marker) override {
    const FrameKind kind =
        marker == TimeLedger::Marker::Unsampled ? FrameKind::Unsampled : FrameKind::Waiting;
    return called_from(stack, draft_->locations.intern(
                                  {.kind = kind, .preempted = marker == TimeLedger::Marker::Preempted}));
  }
  std::vector<Sample>& rows() override { return draft_->builder.profile().samples; }

  StackId called_from(StackId caller, LocationId location) {
    return draft_->tree->intern(caller, static_cast<FrameId>(location));
  }

  JitCode* jit_code_of(int32_t pid, Process& process);
  void locate(const capture::Sample& sample, const UserStack& user, Process& process);
  void add_sample(const capture::Sample& sample);
  void expand_stacks(Draft& draft);

  ResolveOptions options_;
  capture::Session session_;
  ProcessTable processes_;
  NamePrefetcher prefetcher_;
  KernelNames kernel_;
  std::optional<SampleUnwinder> unwinder_;
  std::optional<Draft> draft_{std::in_place};
  TimeLedger ledger_{*this};
  std::vector<LocationId> path_;  // of the sample in hand, root first
  std::vector<std::string> notes_;
  std::set<std::string> missing_;
  uint64_t start_ns_ = 0;
  uint64_t latest_ns_ = 0;
};

JitCode* Resolver::State::jit_code_of(int32_t pid, Process& process) {
  if (!process.jit) {
    const bool knows_start =
        process.started_ns >= session_.start_ns && session_.start_ns != 0 && session_.start_unix_ns != 0;
    process.jit = std::make_shared<JitCode>(
        JitCode::Origin{pid, process.name, process.runs_jvm,
                        options_.pinned != nullptr ? options_.pinned->process(pid) : std::nullopt,
                        options_.symfs, processes_.finder().is_local(),
                        knows_start ? session_.start_unix_ns + (process.started_ns - session_.start_ns) : 0});
  }
  return draft_->jit_code.try_emplace(process.jit.get(), process.jit).first->second.get();
}

void Resolver::State::locate(const capture::Sample& sample, const UserStack& user, Process& process) {
  Locations& locations = draft_->locations;
  path_.clear();
  if (is_cut(user.end)) {
    unwind::Site* last = user.frames.empty() ? nullptr : user.frames.back().site;
    const bool is_modules_fault = user.end != StackEnd::SnapshotExhausted && user.end != StackEnd::DepthLimit;
    JitCode* jit =
        last != nullptr && last->module->is_jit() ? jit_code_of(sample.task.pid, process) : nullptr;
    path_.push_back(locations.intern(
        {.kind = FrameKind::Cut, .module_at_fault = is_modules_fault, .site = last, .jit = jit}));
  }
  if (user.unmapped_leaf) path_.push_back(locations.intern({.address = *user.unmapped_leaf}));
  const unwind::Site* previous = nullptr;
  for (size_t depth = user.frames.size(); depth-- > 0;) {
    unwind::Site& site = *user.frames[depth].site;
    const bool inferred = depth >= user.first_inferred;
    if (site.tag != 0 && !inferred) [[likely]] {
      path_.push_back(locations.intern(site));
    } else if (std::exchange(previous, &site) == &site && inferred) {
      path_.push_back(path_.back());
    } else if (site.module->is_jit()) {
      JitCode* jit = jit_code_of(sample.task.pid, process);
      const auto* function = jit->find_in_dump(process.jitdump_path, site.address, sample.time_ns);
      path_.push_back(locations.intern({.kind = FrameKind::Jit,
                                        .inferred = inferred,
                                        .address = site.address,
                                        .site = &site,
                                        .jit = jit,
                                        .jit_function = function}));
    } else {
      prefetcher_.add(*site.module);
      path_.push_back(inferred ? locations.intern({.inferred = true, .address = site.address, .site = &site})
                               : locations.intern(site));
    }
  }
  for (size_t depth = sample.kernel_chain.size(); depth-- > 0;) {
    path_.push_back(locations.intern(
        {.kind = FrameKind::Kernel, .address = sample.kernel_chain[depth] - (depth > 0 ? 1 : 0)}));
  }
}

void Resolver::State::add_sample(const capture::Sample& sample) {
  if (!sample.blocking && sample.event >= session_.events.size())
    fail("a sample is of event {}, which the recording does not have", sample.event);
  Draft::ThreadMemory& memory = memory_of(sample.task);
  Process& process = processes_.process(sample.task.pid);
  const UserStack& user = unwinder_->unwind(sample, process);
  locate(sample, user, process);

  auto& steps = memory.last_stack;
  size_t depth = 0;
  for (const size_t shared = std::min(steps.size(), path_.size());
       depth < shared && steps[depth].location == path_[depth];)
    ++depth;
  steps.resize(path_.size());
  StackId stack = depth == 0 ? StackId::Empty : steps[depth - 1].stack;
  for (; depth < path_.size(); ++depth) {
    stack = called_from(stack, path_[depth]);
    steps[depth] = {path_[depth], stack};
  }

  const Sample row{.time_ns = sample.time_ns,
                   .weight = sample.period,
                   .thread = memory.id,
                   .stack = stack,
                   .cpu = sample.cpu,
                   .event = static_cast<EventId>(sample.event),
                   .end = user.end};
  if (start_ns_ == 0) start_ns_ = sample.time_ns;
  latest_ns_ = std::max(latest_ns_, sample.time_ns);
  if (!sample.blocking) rows().push_back(row);
  ledger_.add_sample(sample, row);
}

// Distinct locations have distinct frames, so the expanded stacks are distinct without being interned.
void Resolver::State::expand_stacks(Draft& draft) {
  Table<StackId, StackNode> tree = std::move(draft.tree->profile().stacks);
  draft.tree.reset();
  const auto runs = name_locations(draft.locations, processes_, kernel_, draft.builder, missing_);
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
}

Profile Resolver::State::take_profile() {
  latest_ns_ = std::max(latest_ns_, start_ns_);
  ledger_.settle(latest_ns_);
  expand_stacks(*draft_);
  Profile profile = std::move(draft_->builder).finish();
  draft_.emplace();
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
  info.notes = notes_;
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
