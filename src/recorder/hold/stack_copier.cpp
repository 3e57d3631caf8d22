#include "stack_copier.h"

#include <fcntl.h>
#include <ucontext.h>

#include <algorithm>
#include <cstring>

#include "scorch/base/clock.h"
#include "scorch/base/files.h"
#include "scorch/base/format.h"
#include "scorch/base/proc_maps.h"
#include "scorch/base/process_memory.h"
#include "scorch/base/unique_fd.h"

namespace scorch::recorder {
namespace {

#if defined(__x86_64__)
constexpr size_t kSavedStackPointer = offsetof(ucontext_t, uc_mcontext.gregs[REG_RSP]);
#else
constexpr size_t kSavedStackPointer = offsetof(ucontext_t, uc_mcontext.sp);
#endif
constexpr uint64_t kLargestSignalFrame = 32 << 10;
constexpr size_t kLargestHandlerStack = 64 << 10;
constexpr uint64_t kLargestGuard = 1 << 20;
constexpr size_t kMostLayouts = 256;

// The main thread's stack grows when it is touched, so a new frame can reach below it. That part reads as
// zeros.
size_t read_stack(pid_t tid, uint64_t address, std::span<std::byte> buffer) {
  const auto page_bytes = static_cast<uint64_t>(::getpagesize());
  for (size_t skipped = 0; skipped < std::min(buffer.size(), kLargestGuard);
       skipped += page_bytes - (address + skipped) % page_bytes) {
    if (const size_t got = read_thread_memory(tid, address + skipped, buffer.subspan(skipped)).size()) {
      std::ranges::fill(buffer.first(skipped), std::byte{0});
      return skipped + got;
    }
    if (errno != EFAULT) break;
  }
  return 0;
}

}  // namespace

Bytes read_thread_memory(pid_t tid, uint64_t address, std::span<std::byte> buffer) {
  auto got = static_cast<ssize_t>(read_process_memory(tid, address, buffer));
  // Some container filters allow ptrace and refuse that call.
  if (got == 0 && (errno == EPERM || errno == ENOSYS)) {
    const UniqueFd memory{::open(formatted("/proc/{}/mem", tid).c_str(), O_RDONLY | O_CLOEXEC)};
    if (memory) got = ::pread(memory.get(), buffer.data(), buffer.size(), static_cast<off_t>(address));
  }
  return buffer.first(got > 0 ? static_cast<size_t>(got) : 0);
}

void WholeStack::give_to(capture::Sample& sample) const {
  sample.stack = inner.bytes();
  sample.outer_stack_address = outer.address;
  sample.outer_stack = outer.bytes();
}

// The kernel puts a context at the top of the signal stack, which gives the bounds of that very stack.
uint64_t interrupted_stack_pointer(uint64_t address, Bytes stack) {
  const auto word = [&](size_t offset) {
    uint64_t value = 0;
    std::memcpy(&value, stack.data() + offset, sizeof value);
    return value;
  };
  const size_t size = std::min(stack.size(), kLargestHandlerStack);
  for (size_t at = -address % 16; at + kSavedStackPointer + sizeof(uint64_t) <= size; at += 16) {
    const uint64_t base = word(at + offsetof(ucontext_t, uc_stack.ss_sp));
    const uint64_t length = word(at + offsetof(ucontext_t, uc_stack.ss_size));
    if (base + length - (address + at) > kLargestSignalFrame || base == 0 || base > address) continue;
    const uint64_t saved = word(at + kSavedStackPointer);
    if (word(at + offsetof(ucontext_t, uc_link)) == 0 && saved - base >= length && saved != 0) return saved;
  }
  return 0;
}

void copy_other_go_stack(pid_t tid, const GoThread& thread, uint64_t stack_pointer, StackCopy& into) {
  if (into.size != 0) return;
  const auto word_at = [](void* reader, __u64 address) {
    __u64 word = 0;
    read_thread_memory(*static_cast<pid_t*>(reader), address, std::as_writable_bytes(std::span{&word, 1}));
    return word;
  };
  const GoStack other = other_go_stack(&thread, stack_pointer, word_at, &tid);
  if (other.size == 0) return;
  if (into.buffer.size() < other.size) into.buffer.resize(other.size);
  into.address = other.start;
  into.size = read_thread_memory(tid, other.start, std::span{into.buffer}.first(other.size)).size();
  if (other.first_word != 0 && into.size >= sizeof other.first_word)
    std::memcpy(into.buffer.data(), &other.first_word, sizeof other.first_word);
}

bool StackCopier::copy(capture::Task task, uint64_t stack_pointer, uint64_t unbounded_bytes,
                       WholeStack& into) {
  const auto copy_from = [&](uint64_t address, StackCopy& copy) {
    const size_t size = std::min(bytes_above(task, address, unbounded_bytes), kMostBytes);
    if (copy.buffer.size() < size) copy.buffer.resize(size);
    copy.address = address;
    copy.size = read_stack(task.tid, copy.address, std::span{copy.buffer}.first(size));
  };
  copy_from(stack_pointer, into.inner);
  into.outer.size = into.outer.address = 0;
  // Data can look like a signal's context, and a wild address would have the mappings read at each sample.
  std::byte probe{};
  if (const uint64_t interrupted = interrupted_stack_pointer(stack_pointer, into.inner.bytes());
      interrupted != 0 && !read_thread_memory(task.tid, interrupted, {&probe, 1}).empty())
    copy_from(interrupted, into.outer);
  return into.inner.size != 0;
}

uint64_t StackCopier::bytes_above(capture::Task task, uint64_t address, uint64_t unbounded_bytes) {
  if (layouts_.size() > kMostLayouts) layouts_.clear();
  Layout& layout = layouts_[task.pid];
  const auto find = [&]() -> const Region* {
    const auto region = std::ranges::upper_bound(layout.regions, address, {}, &Region::end);
    return region != layout.regions.end() && region->start <= address ? &*region : nullptr;
  };
  if (now_ns() > layout.fresh_until_ns || find() == nullptr) layout = read_layout(task);
  const Region* region = find();
  if (region == nullptr) return unbounded_bytes;
  return region->is_stack ? region->end - address : std::min(region->end - address, unbounded_bytes);
}

StackCopier::Layout StackCopier::read_layout(capture::Task task) {
  const uint64_t start_ns = now_ns();
  const std::string maps = read_file(formatted("/proc/{}/maps", task.tid)).value_or("");
  Layout layout;
  uint64_t previous_end = 0;
  bool after_guard = false;
  for (const MapsLine& line : parse_maps(maps)) {
    // The main thread's stack grows down into the gap.
    if (line.path == "[stack]")
      layout.regions.push_back({previous_end, line.end, true});
    else if (line.access.starts_with("rw"))
      layout.regions.push_back({line.start, line.end, after_guard && line.start == previous_end});
    after_guard = line.access.starts_with("---") && line.end - line.start <= kLargestGuard;
    previous_end = line.end;
  }
  // Reading it takes at most a thousandth of the time.
  layout.fresh_until_ns = now_ns() + 1000 * (now_ns() - start_ns);
  return layout;
}

}  // namespace scorch::recorder
