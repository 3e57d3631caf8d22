#include "stack_tree.h"

namespace scorch {
namespace {

using capture::ChainWord;

constexpr unsigned kWordCacheBits = 14;

// A call that never returns can end its function, leaving the return address in the next one.
unwind::RuntimeAddr address_in_code(ChainWord word) {
  return unwind::RuntimeAddr{word.pc() - (word.is_return_address() ? 1 : 0)};
}

}  // namespace

void ScriptNames::add(const capture::ScriptFunction& function) {
  constexpr FrameKind kKinds[] = {FrameKind::Python, FrameKind::Java, FrameKind::JavaScript};
  Function named{kKinds[index_of(function.language)], std::string(function.name), std::string(function.file),
                 function.machinery};
  if (named.name.empty()) named.name = Function{}.name;
  const auto [entry, is_new] = functions_.try_emplace(function.id);
  if (!is_new && entry->second != named) ++version_;
  entry->second = std::move(named);
}

StackTree::StackTree(ProcessTable& processes, ScriptNames& scripts, NamePrefetcher& prefetcher,
                     ProfileBuilder& strings)
    : processes_(processes), scripts_(scripts), prefetcher_(prefetcher), strings_(strings) {}

JitCode* StackTree::jit_code_of(int32_t pid, Process& process) {
  const std::shared_ptr<JitCode>& code = processes_.jit_code(pid, process);
  return jit_code_.try_emplace(code.get(), code).first->second.get();
}

location::InJitCode StackTree::in_jit_code(uint64_t address, const capture::Sample& sample,
                                           Process& process) {
  JitCode* code = jit_code_of(sample.task.pid, process);
  const auto* function = code->find_in_dump(process.jitdump_path, address, sample.time_ns);
  return {code, address, function, function != nullptr ? 0 : code->map_bytes_at(sample.time_ns)};
}

StackId StackTree::cut_root(StackEnd end, unwind::Module* last, const capture::Sample& sample,
                            Process& process) {
  location::Cut cut{.code_at_fault = end != StackEnd::SnapshotExhausted && end != StackEnd::DepthLimit};
  if (last != nullptr && last->is_jit()) {
    cut.jit = jit_code_of(sample.task.pid, process);
  } else {
    cut.module = last;
  }
  return called_from(StackId::Empty, cut);
}

StackId StackTree::with_kernel_frames(StackId stack, const capture::Sample& sample) {
  for (size_t depth = sample.kernel_chain.size(); depth-- > 0;) {
    const uint64_t address = sample.kernel_chain[depth] - (depth > 0 ? 1 : 0);
    const auto [known, is_new] = kernel_locations_.try_emplace(address);
    if (is_new) known->second = locations_.intern(location::InKernel{address});
    stack = called_from(stack, known->second);
  }
  return stack;
}

std::optional<LocationId> StackTree::lasting_location(ChainWord word, const Process& process) {
  if (word.is_script()) {
    const ScriptNames::Function& function = scripts_[word.function()];
    return locations_.intern(
        location::InScript{function.kind, strings_.intern(function.name), strings_.intern(function.file),
                           word.line(), word.is_inlined(), function.machinery || word.is_machinery()});
  }
  const unwind::MappedCode* code = process.space.find(address_in_code(word));
  if (code == nullptr) return locations_.intern(location::Unmapped{word.pc()});
  if (code->module->is_jit()) return std::nullopt;
  prefetcher_.add(*code->module);
  return locations_.intern(location::InBinary{.module = code->module,
                                              .address = code->address_of(address_in_code(word)),
                                              .machinery = word.is_machinery()});
}

StackId StackTree::add_walked(const capture::Sample& sample, Process& process, Memory& memory) {
  const std::span<const uint64_t> chain = sample.user_chain;
  StackId base = StackId::Empty;
  if (is_cut(sample.chain_end)) {
    const ChainWord last{chain.empty() ? 0 : chain.back()};
    const unwind::MappedCode* code = last.is_script() ? nullptr : process.space.find(address_in_code(last));
    base = cut_root(sample.chain_end, code != nullptr ? code->module : nullptr, sample, process);
  }
  const uint64_t context = (process.space.version() + 1) << 24 ^ scripts_.version();
  auto& steps = memory.steps;
  size_t depth = 0;
  if (memory.context == context && memory.base == base) {
    for (const size_t shared = std::min(steps.size(), chain.size());
         depth < shared && steps[depth].key == chain[chain.size() - 1 - depth];)
      ++depth;
  }
  memory.context = context;
  memory.base = base;
  steps.resize(depth);
  cache_.resize(size_t{1} << kWordCacheBits);
  StackId stack = depth == 0 ? base : steps.back().stack;
  for (; depth < chain.size(); ++depth) {
    const ChainWord word{chain[chain.size() - 1 - depth]};
    CachedWord& cached = cache_[(word.bits() * 0x9e3779b97f4a7c15) >> (64 - kWordCacheBits)];
    if (cached.word != word.bits() || cached.context != context) {
      const std::optional<LocationId> location = lasting_location(word, process);
      if (!location) {
        location::InJitCode code = in_jit_code(static_cast<uint64_t>(address_in_code(word)), sample, process);
        code.machinery = word.is_machinery();
        stack = called_from(stack, code);
        continue;
      }
      cached = {word.bits(), context, *location};
    }
    stack = called_from(stack, cached.location);
    if (steps.size() == depth) steps.push_back({word.bits(), stack});
  }
  return with_kernel_frames(stack, sample);
}

StackId StackTree::add_unwound(const capture::Sample& sample, const UserStack& user, Process& process,
                               Memory& memory) {
  const StackId base =
      !is_cut(user.end) ? StackId::Empty
                        : cut_root(user.end, user.frames.empty() ? nullptr : user.frames.back().site->module,
                                   sample, process);
  path_.clear();
  if (user.unmapped_leaf) path_.push_back(locations_.intern(location::Unmapped{*user.unmapped_leaf}));
  const unwind::Site* previous = nullptr;
  for (size_t depth = user.frames.size(); depth-- > 0;) {
    unwind::Site& site = *user.frames[depth].site;
    const bool inferred = depth >= user.first_inferred;
    if (site.tag != 0 && !inferred) [[likely]] {
      path_.push_back(locations_.intern(site));
    } else if (std::exchange(previous, &site) == &site && inferred) {
      path_.push_back(path_.back());
    } else if (site.module->is_jit()) {
      location::InJitCode code = in_jit_code(site.address, sample, process);
      code.inferred = inferred;
      path_.push_back(locations_.intern(code));
    } else {
      prefetcher_.add(*site.module);
      path_.push_back(inferred ? locations_.intern(location::InBinary{site.module, site.address, true})
                               : locations_.intern(site));
    }
  }

  auto& steps = memory.steps;
  size_t depth = 0;
  if (memory.context == 0 && memory.base == base) {
    for (const size_t shared = std::min(steps.size(), path_.size());
         depth < shared && steps[depth].key == index_of(path_[depth]);)
      ++depth;
  }
  memory.context = 0;
  memory.base = base;
  steps.resize(path_.size());
  StackId stack = depth == 0 ? base : steps[depth - 1].stack;
  for (; depth < path_.size(); ++depth) {
    stack = called_from(stack, path_[depth]);
    steps[depth] = {index_of(path_[depth]), stack};
  }
  return with_kernel_frames(stack, sample);
}

Table<StackId, StackNode> StackTree::take_nodes() {
  Table<StackId, StackNode> nodes = std::move(nodes_->profile().stacks);
  nodes_.reset();
  return nodes;
}

}  // namespace scorch
