#include "scorch/runtimes/python/stack_reader.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "../own_tid.h"
#include "../page_cache.h"
#include "scorch/base/clock.h"
#include "scorch/capture/interpreter.h"
#include "scorch/runtimes/python/frame_walk.h"

PYTHON_INLINE int python_read(python_walk* walk, void* to, __u32 size, __u64 address) {
  return reinterpret_cast<scorch::runtimes::PageCache*>(walk->memory)->read(to, size, address) ? 1 : 0;
}

namespace scorch::runtimes::python {
namespace {

constexpr size_t kMostThreadsRemembered = 16384;

// glibc registers a list head that is within its record of the thread.
uint64_t robust_list_of(pid_t tid) {
  uint64_t head = 0;
  size_t size = 0;
  return ::syscall(SYS_get_robust_list, tid, &head, &size) == 0 ? head : 0;
}

// musl does not, but from 3.11 a thread state has the kernel's id of the thread right after the library's.
uint64_t block_by_kernel_id(python_walk& walk, const python_interpreter& python, uint64_t own_tid) {
  if (python.minor_version < 11) return 0;
  const python_layout& layout = python.layout;
  uint64_t interpreter = python_word_at(&walk, python.runtime + layout.runtime_interpreters);
  uint64_t thread = 0;
  for (int steps = 0; steps < PYTHON_MAX_THREADS && (thread != 0 || interpreter != 0); ++steps) {
    if (thread == 0) {
      thread = python_word_at(&walk, interpreter + layout.interpreter_threads);
      interpreter = python_word_at(&walk, interpreter + layout.interpreter_next);
    } else if (python_word_at(&walk, thread + layout.thread_id + 8) == own_tid) {
      return python_word_at(&walk, thread + layout.thread_id);
    } else {
      thread = python_word_at(&walk, thread + layout.thread_next);
    }
  }
  return 0;
}

class StackReader final : public capture::StateReader {
 public:
  explicit StackReader(const capture::StackRequests& requests) : requests_(requests) {}

  Bytes read(capture::Task task) override {
    walk_.definition_bytes = 0;
    const auto interpreter = requests_.of(task.pid).interpreter;
    if (!interpreter) return {};
    if (threads_.size() > kMostThreadsRemembered) threads_.clear();
    Thread& thread = threads_[task.tid];
    memory_.begin(task.tid, thread.touched);

    uint64_t block = robust_list_of(task.tid);
    if (block == 0) {
      if (thread.own_tid == 0) thread.own_tid = tid_in_own_namespace(task.tid);
      block = block_by_kernel_id(walk_, interpreter->python, thread.own_tid);
    }
    if (block == 0) return {};

    python_walk_begin(&walk_, &interpreter->python, task.tid, block, now_ns());
    for (int steps = 0; steps < PYTHON_MAX_STEPS && python_walk_step(&walk_) != 0;) ++steps;
    memory_.list_touched(thread.touched);
    return std::as_bytes(std::span{walk_.out, walk_.size});
  }

  void discard_last() override {
    if (walk_.definition_bytes != 0) ++walk_.dropped;
  }

 private:
  struct Thread {
    std::vector<PageCache::Span> touched;
    uint64_t own_tid = 0;
  };

  const capture::StackRequests& requests_;
  PageCache memory_;
  python_walk walk_{.memory = reinterpret_cast<uint64_t>(&memory_)};
  absl::flat_hash_map<pid_t, Thread> threads_;
};

}  // namespace

std::unique_ptr<capture::StateReader> make_stack_reader(const capture::StackRequests& requests) {
  return std::make_unique<StackReader>(requests);
}

}  // namespace scorch::runtimes::python
