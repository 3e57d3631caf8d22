#include "scorch/profile/builder.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <tuple>

namespace scorch {
namespace {

absl::string_view key_of(std::string_view text) { return {text.data(), text.size()}; }
auto key_of(const Module& m) { return std::tuple(m.path, m.build_id, m.problem); }
auto key_of(const Thread& t) { return std::tuple(t.pid, t.tid, t.name, t.process_name, t.started_ns); }
auto key_of(const Frame& f) {
  const auto pair = [](auto high, auto low) { return uint64_t{index_of(high)} << 32 | index_of(low); };
  return std::tuple(f.address, pair(f.function, f.module), pair(f.file, f.line), f.kind, f.inlined, f.runtime,
                    f.wait);
}
uint64_t key_of(const StackNode& node) {
  return uint64_t{index_of(node.caller)} << 32 | index_of(node.frame);
}

// Finds a row's id by its value, storing only ids. Rows added behind its back are indexed at the next call.
template <class Id, class Rows, class Row>
class RowIndex {
 public:
  explicit RowIndex(Rows& rows) : rows_(rows), ids_(0, Hash{&rows}, Equal{&rows}) {}

  Id intern(const Row& row) {
    for (; indexed_ < rows_.size(); ++indexed_) ids_.insert(static_cast<Id>(indexed_));
    return *ids_.lazy_emplace(row, [&](const auto& construct) {
      ++indexed_;
      construct(rows_.add(row));
    });
  }

 private:
  struct Hash {
    using is_transparent = void;
    const Rows* rows;
    size_t operator()(const Row& row) const { return absl::Hash<decltype(key_of(row))>{}(key_of(row)); }
    size_t operator()(Id id) const { return (*this)((*rows)[id]); }
  };
  struct Equal {
    using is_transparent = void;
    const Rows* rows;
    bool operator()(Id id, const Row& row) const { return (*rows)[id] == row; }
    bool operator()(Id a, Id b) const { return (*rows)[a] == (*rows)[b]; }
  };

  Rows& rows_;
  absl::flat_hash_set<Id, Hash, Equal> ids_;
  size_t indexed_ = 0;
};

template <class Row>
void sort_by_time(std::vector<Row>& rows) {
  const auto earlier = [](const Row& a, const Row& b) { return a.time_ns < b.time_ns; };
  if (!std::is_sorted(rows.begin(), rows.end(), earlier)) std::stable_sort(rows.begin(), rows.end(), earlier);
}

}  // namespace

struct ProfileBuilder::State {
  Profile profile;
  RowIndex<StringId, StringTable, std::string_view> strings{profile.strings};
  RowIndex<ModuleId, decltype(profile.modules), Module> modules{profile.modules};
  RowIndex<FrameId, decltype(profile.frames), Frame> frames{profile.frames};
  RowIndex<ThreadId, decltype(profile.threads), Thread> threads{profile.threads};
  // Most stacks have one callee, made right after them and so near in memory. Only the others are hashed.
  Table<StackId, StackId> first_callees{StackId::Empty};
  absl::flat_hash_map<uint64_t, StackId> other_callees;

  // Where the id of a stack is kept; Empty if it has none yet.
  StackId& slot(const StackNode& node) {
    StackId& first = first_callees[node.caller];
    if (first == StackId::Empty || profile.stacks[first].frame == node.frame) return first;
    return other_callees[key_of(node)];
  }
};

ProfileBuilder::ProfileBuilder() : state_(std::make_unique<State>()) {}
ProfileBuilder::ProfileBuilder(Profile profile) : ProfileBuilder() { state_->profile = std::move(profile); }
ProfileBuilder::ProfileBuilder(ProfileBuilder&&) noexcept = default;
ProfileBuilder& ProfileBuilder::operator=(ProfileBuilder&&) noexcept = default;
ProfileBuilder::~ProfileBuilder() = default;

StringId ProfileBuilder::intern(std::string_view text) { return state_->strings.intern(text); }
ModuleId ProfileBuilder::intern(const Module& module) { return state_->modules.intern(module); }
FrameId ProfileBuilder::intern(const Frame& frame) { return state_->frames.intern(frame); }
ThreadId ProfileBuilder::intern(const Thread& thread) { return state_->threads.intern(thread); }

StackId ProfileBuilder::intern(StackId caller, FrameId frame) {
  auto& nodes = state_->profile.stacks;
  for (auto& indexed = state_->first_callees; indexed.size() < nodes.size();) {
    const StackId next = indexed.add(StackId::Empty);
    if (StackId& slot = state_->slot(nodes[next]); slot == StackId::Empty) slot = next;
  }
  StackId& slot = state_->slot({caller, frame});
  if (slot != StackId::Empty) return slot;
  slot = nodes.add({caller, frame});
  return state_->first_callees.add(StackId::Empty);
}

FrameId ProfileBuilder::marker(FrameKind kind, ModuleId module) {
  return intern(Frame{.function = intern(marker_name(kind)), .module = module, .kind = kind});
}

Profile& ProfileBuilder::profile() { return state_->profile; }

Profile ProfileBuilder::finish() && {
  Profile profile = std::move(state_->profile);
  state_.reset();
  sort_by_time(profile.samples);
  sort_by_time(profile.wakeups);
  return profile;
}

}  // namespace scorch
