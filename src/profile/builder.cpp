#include "scorch/profile/builder.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <tuple>

namespace scorch {
namespace {

absl::string_view key_of(std::string_view text) { return {text.data(), text.size()}; }
auto key_of(const Module& m) { return std::tuple(m.path, m.build_id, m.problem); }
auto key_of(const Thread& t) { return std::tuple(t.pid, t.tid, t.name, t.process_name); }
auto key_of(const Frame& f) {
  const auto pair = [](auto high, auto low) { return uint64_t{index_of(high)} << 32 | index_of(low); };
  return std::tuple(f.address, pair(f.function, f.module), pair(f.file, f.line), f.kind, f.inlined,
                    f.inferred, f.unnamed);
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
    size_t operator()(const Row& row) const { return absl::HashOf(key_of(row)); }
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

}  // namespace

struct ProfileBuilder::State {
  Profile profile;
  RowIndex<StringId, StringTable, std::string_view> strings{profile.strings};
  RowIndex<ModuleId, decltype(profile.modules), Module> modules{profile.modules};
  RowIndex<FrameId, decltype(profile.frames), Frame> frames{profile.frames};
  RowIndex<ThreadId, decltype(profile.threads), Thread> threads{profile.threads};
  // Keyed by value: the hottest lookup must not miss the cache twice.
  absl::flat_hash_map<uint64_t, StackId> stacks;
  size_t stacks_indexed = 1;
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
  for (size_t& next = state_->stacks_indexed; next < nodes.size(); ++next) {
    state_->stacks.try_emplace(key_of(nodes[static_cast<StackId>(next)]), static_cast<StackId>(next));
  }
  const StackNode node{caller, frame};
  const auto [entry, is_new] = state_->stacks.try_emplace(key_of(node), static_cast<StackId>(nodes.size()));
  if (is_new) {
    nodes.push_back(node);
    ++state_->stacks_indexed;
  }
  return entry->second;
}

FrameId ProfileBuilder::marker(FrameKind kind, ModuleId module) {
  const std::string_view name = kind == FrameKind::Cut       ? kCutName
                                : kind == FrameKind::Waiting ? kWaitingName
                                                             : kUnsampledName;
  return intern(Frame{.function = intern(name), .module = module, .kind = kind});
}

Profile& ProfileBuilder::profile() { return state_->profile; }

Profile ProfileBuilder::finish() && {
  Profile profile = std::move(state_->profile);
  state_.reset();
  const auto earlier = [](const Sample& a, const Sample& b) { return a.time_ns < b.time_ns; };
  if (!std::is_sorted(profile.samples.begin(), profile.samples.end(), earlier)) {
    std::stable_sort(profile.samples.begin(), profile.samples.end(), earlier);
  }
  return profile;
}

}  // namespace scorch
