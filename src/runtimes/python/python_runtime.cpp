#include "python_runtime.h"

#include <absl/container/flat_hash_map.h>
#include <elf.h>

#include "../address_ranges.h"
#include "../own_tid.h"
#include "code_book.h"
#include "interpreter.h"
#include "scorch/base/clock.h"
#include "scorch/capture/interpreter.h"
#include "source_files.h"
#include "splice.h"
#include "thread_name.h"

namespace scorch::runtimes::python {
namespace {

using capture::ChainWord;

class PythonBuild final : public Build {
 public:
  PythonBuild(const elf::ElfFile& file, std::string_view path, const Edition& edition);
  std::unique_ptr<Runtime> attach(Host& host, uint64_t bias) const override;

  std::string path;
  Edition edition;
  capture::Interpreter unloaded;
  AddressRanges machinery, eval_loop;
  mutable SourceFiles sources;
};

class PythonRuntime final : public Runtime {
 public:
  PythonRuntime(const PythonBuild& build, Host& host, uint64_t bias)
      : build_(build), host_(host), bias_(bias) {
    request_state();
  }

  void finish(const capture::Sample& sample, MixedStack& frames, StackEnd& end) override {
    const PythonStack& stack = book_.decode(sample.runtime_state, sample.time_ns);
    for (MixedFrame& frame : frames) {
      if (!frame.word.is_script() && build_.machinery.contains(frame.word.pc() - bias_))
        frame.word = frame.word.as_machinery();
    }
    // A sample may be dropped on its way here, as when recording is just resuming, with the names that it
    // carried.
    if (stack.lacks_definition && sample.time_ns > requested_ns_) request_state();
    if (stack.frames.empty()) return mark_as_unread(frames, end);
    has_read_ = true;

    script_.clear();
    for (const PythonFrame& frame : stack.frames)
      script_.push_back({ChainWord::script(id_of(*frame.code), frame.line, false), frame.call});
    drop_trampolines(frames);
    splice(
        script_, [this](ChainWord word) { return is_eval_loop(word); }, is_complete(end) && stack.whole,
        frames);
    if (!stack.whole) cut_after_last_script_frame(frames, end);
    if (stack.whole && sample.task.tid != sample.task.pid) name_thread(sample, stack);
  }

 private:
  void request_state() {
    requested_ns_ = now_ns();
    auto loaded = std::make_shared<capture::Interpreter>(build_.unloaded);
    loaded->python.runtime += bias_;
    loaded->python.generation = requested_ns_;
    loaded->code_start += bias_;
    host_.request_state(std::move(loaded));
  }

  uint32_t id_of(Code& code) {
    if (code.function) return *code.function;
    const auto [known, is_new] = paths_.try_emplace(code.file);
    if (is_new) known->second = absolute_path(host_.pid(), code.file);
    const std::string path = known->second;
    if (paths_.size() > kMostRemembered) paths_.clear();
    const SourceScopes* scopes =
        build_.edition.minor_version < 11 ? build_.sources.find(host_.pid(), path) : nullptr;
    const std::string name =
        formatted("{} ({})", scopes != nullptr ? scopes->qualified(code.name, code.first_line) : code.name,
                  path.starts_with('<') ? path : base_name(path));
    code.function = host_.function_id({.language = capture::Language::Python, .name = name, .file = path});
    return *code.function;
  }

  // Under -X perf the interpreter calls its eval loop through generated code, which a perf map names after
  // the function. That would show each function twice.
  void drop_trampolines(MixedStack& frames) const {
    size_t kept = 0;
    for (size_t i = 0; i < frames.size(); ++i) {
      const bool is_between = !frames[i].word.is_machinery() &&
                              (i == 0 || frames[i - 1].word.is_machinery()) && i + 1 < frames.size() &&
                              frames[i + 1].word.is_machinery();
      const auto* code = is_between && !frames[i].word.is_script()
                             ? host_.space().find(unwind::RuntimeAddr{frames[i].word.pc()})
                             : nullptr;
      if (code == nullptr || !code->module->is_jit()) frames[kept++] = frames[i];
    }
    frames.resize(kept);
  }

  // Beside samples that have their Python frames, bare calls of the eval loop would pass for the whole truth.
  void mark_as_unread(MixedStack& frames, StackEnd& end) {
    const auto outermost = std::find_if(frames.rbegin(), frames.rend(),
                                        [&](const MixedFrame& frame) { return is_eval_loop(frame.word); });
    if (!has_read_ || outermost == frames.rend()) return;
    const uint32_t unknown = host_.function_id({.language = capture::Language::Python, .name = "[unknown]"});
    frames.insert(std::prev(outermost.base()), {ChainWord::script(unknown, 0, false), outermost->sp});
    if (is_complete(end)) end = StackEnd::Unknown;
  }

  bool is_eval_loop(ChainWord word) const {
    return !word.is_script() && build_.eval_loop.contains(word.pc() - bias_);
  }

  // The native frames beyond would make it look as if nothing were missing.
  static void cut_after_last_script_frame(MixedStack& frames, StackEnd& end) {
    while (!frames.back().word.is_script()) frames.pop_back();
    end = StackEnd::DepthLimit;
  }

  void name_thread(const capture::Sample& sample, const PythonStack& stack) {
    constexpr uint64_t kRereadNs = 100'000'000;
    const Code& outermost = *stack.frames.back().code;
    if (!outermost.name.ends_with("_bootstrap") || !outermost.file.ends_with("threading.py")) return;
    // From 3.14 the thread gives the kernel the first 15 bytes of its name, before run() and whenever it is
    // renamed. The whole name must come after that, and so is given again and again.
    if (stack.frames.size() < 3 || !stack.frames.end()[-3].code->name.ends_with("run")) return;
    if (threads_.size() > kMostRemembered) threads_.clear();
    NamedThread& thread = threads_[sample.task.tid];
    if (thread.object != stack.first_local)
      thread = {stack.first_local, tid_in_own_namespace(sample.task.tid)};
    if (sample.time_ns < thread.next_read_ns) return;
    const auto read = [&](void* to, size_t size, uint64_t address) {
      return host_.read(address, {static_cast<std::byte*>(to), size});
    };
    const auto name = thread_name(*version_for(stack.minor_version, build_.edition.free_threaded), read,
                                  thread.object, thread.own_tid);
    thread.next_read_ns = sample.time_ns + (name ? kRereadNs : kRereadNs / 10);
    if (name && !name->empty()) host_.name_thread(sample.task, *name);
  }

  static constexpr size_t kMostRemembered = 16384;
  struct NamedThread {
    uint64_t object = 0, own_tid = 0, next_read_ns = 0;
  };

  const PythonBuild& build_;
  Host& host_;
  uint64_t bias_;
  CodeBook book_;
  bool has_read_ = false;
  uint64_t requested_ns_ = 0;
  std::vector<ScriptFrame> script_;
  absl::flat_hash_map<std::string, std::string> paths_;
  absl::flat_hash_map<int32_t, NamedThread> threads_;
};

PythonBuild::PythonBuild(const elf::ElfFile& file, std::string_view path, const Edition& edition)
    : path(path), edition(edition) {
  if (!edition.layout) return;
  unloaded.python = {elf::raw(edition.runtime), edition.minor_version, *edition.layout};
  const AddressRanges::Range code = extent_of_segments(file, PF_X);
  unloaded.code_start = code.start;
  unloaded.code_bytes = static_cast<uint32_t>(code.end - code.start);
  unloaded.image_bytes = static_cast<uint32_t>(extent_of_segments(file, 0).end - code.start);

  // Where Python is linked into another program, only its public functions can be told from the program's
  // own.
  const bool is_all_python =
      base_name(path).starts_with("python") || base_name(path).starts_with("libpython");
  machinery =
      is_all_python ? AddressRanges{std::vector{code}} : AddressRanges::of_symbols(file, {"Py", "_Py"});
  eval_loop = AddressRanges::of_symbols(file, {"_PyEval_EvalFrameDefault"});
}

std::unique_ptr<Runtime> PythonBuild::attach(Host& host, uint64_t bias) const {
  if (!edition.layout) {
    const std::string version =
        edition.minor_version != 0 ? formatted("Python 3.{}", edition.minor_version) : "a Python";
    host.note(
        formatted("{} is {} whose layout scorch does not know, so it has only native frames\n"
                  "use CPython 3.8 to 3.15, or from 3.12, run it with -X perf",
                  path, version));
    return nullptr;
  }

  return std::make_unique<PythonRuntime>(*this, host, bias);
}

}  // namespace

std::shared_ptr<const Build> recognise(const elf::ElfFile& file, std::string_view path) {
  const auto edition = find_edition(file);
  return edition ? std::make_shared<PythonBuild>(file, path, *edition) : nullptr;
}

}  // namespace scorch::runtimes::python
