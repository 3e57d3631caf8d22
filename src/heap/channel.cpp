#include "scorch/heap/channel.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <csignal>
#include <cstring>

#include "scorch/base/error.h"
#include "shim/shared.h"

namespace scorch::heap {
namespace {

static_assert(Channel::kLanes == HEAP_LANES);

UniqueFd make_memory() {
  UniqueFd fd{::memfd_create("scorch-heap", MFD_CLOEXEC | MFD_ALLOW_SEALING)};
  // A process that shrank it would crash us.
  if (!fd || ::fchmod(fd.get(), 0600) != 0 || ::ftruncate(fd.get(), sizeof(heap_shared)) != 0 ||
      ::fcntl(fd.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0)
    fail_errno("cannot make the {} MB of shared memory that --heap needs", sizeof(heap_shared) >> 20);
  return fd;
}

heap_shared* map_memory(const UniqueFd& fd) {
  void* memory = ::mmap(nullptr, sizeof(heap_shared), PROT_READ | PROT_WRITE, MAP_SHARED, fd.get(), 0);
  if (memory == MAP_FAILED) fail_errno("cannot map the shared memory for --heap");
  return static_cast<heap_shared*>(memory);
}

uint64_t message_bytes(uint64_t stack_bytes) {
  return sizeof(heap_message) + (stack_bytes + HEAP_ALIGNMENT - 1) / HEAP_ALIGNMENT * HEAP_ALIGNMENT;
}

std::optional<Message::Kind> kind_of(const heap_message& raw) {
  if (raw.pid <= 0 || raw.tid <= 0) return std::nullopt;
  if (raw.kind == HEAP_HELLO)
    return raw.address == HEAP_WORKING ? Message::Kind::Working : Message::Kind::OwnAllocator;
  if (raw.kind == HEAP_ALLOCATION && raw.size != 0 && raw.interval != 0) return Message::Kind::Allocation;
  if (raw.kind == HEAP_RELEASE) return Message::Kind::Release;
  return std::nullopt;
}

void wake(uint32_t& futex) { ::syscall(SYS_futex, &futex, FUTEX_WAKE, 1); }

}  // namespace

Channel::Channel(uint64_t interval) : fd_(make_memory()), shared_(map_memory(fd_)) {
  region_ = {shared_, sizeof *shared_};
  shared_->fixed_interval = interval;
  if (struct stat status; ::stat("/proc/self/ns/pid", &status) == 0) shared_->pid_namespace = status.st_ino;
}

Channel::~Channel() { close(); }

std::string Channel::variable() const {
  struct stat status {};
  ::fstat(fd_.get(), &status);
  return formatted(HEAP_VARIABLE "=/proc/{}/fd/{} {}", ::getpid(), fd_.get(), status.st_ino);
}

uint64_t Channel::refresh(size_t lane) {
  return lanes_[lane].head = std::atomic_ref(shared_->lanes[lane].head).load(std::memory_order_acquire);
}

std::optional<Message> Channel::front(size_t lane) {
  for (const Lane& own = lanes_[lane]; own.tail != own.head;) {
    const Bytes to_end = std::as_bytes(std::span{shared_->data[lane]}).subspan(own.tail % HEAP_LANE_BYTES);
    const uint64_t waiting = own.head - own.tail;
    heap_message raw{};
    std::memcpy(&raw, to_end.data(), std::min(sizeof raw, to_end.size()));
    if (waiting <= HEAP_LANE_BYTES && raw.kind == HEAP_SKIP && to_end.size() <= waiting) {
      release_to(lane, own.tail + to_end.size());
      continue;
    }
    const auto kind = kind_of(raw);
    if (waiting > HEAP_LANE_BYTES || !kind ||
        message_bytes(raw.stack_bytes) > std::min<uint64_t>(waiting, to_end.size())) {
      ++tears_;
      release_to(lane, own.head);
      break;
    }
    Message message{.kind = *kind,
                    .block = {raw.time_ns, {raw.pid, raw.tid}, raw.address, raw.size, raw.interval},
                    .stack = to_end.subspan(sizeof raw, raw.stack_bytes),
                    .position = own.tail};
    // One byte back from the return address is inside the call, where the caller's unwinding rule holds.
    message.registers.set(pc_register(kHostArch), raw.pc - 1);
    message.registers.set(sp_register(kHostArch), raw.sp);
    message.registers.set(fp_register(kHostArch), raw.frame_pointer);
    return message;
  }
  return std::nullopt;
}

void Channel::pop(size_t lane, const Message& front) {
  release_to(lane, front.position + message_bytes(front.stack.size()));
}

void Channel::release_to(size_t lane, uint64_t position) {
  lanes_[lane].tail = position;
  std::atomic_ref(shared_->lanes[lane].tail).store(position, std::memory_order_release);
}

uint64_t Channel::take_losses() {
  const std::atomic_ref lost(shared_->lost);
  return (lost.load(std::memory_order_relaxed) != 0 ? lost.exchange(0) : 0) + std::exchange(tears_, 0);
}

bool Channel::was_behind() const { return std::atomic_ref(shared_->was_behind).load() != 0; }

void Channel::ask_for_questions(int32_t pid, bool wanted) {
  const std::atomic_ref slot(shared_->interpreters[static_cast<uint32_t>(pid) % HEAP_PROCESS_SLOTS]);
  if (slot.load() == (wanted ? pid : 0)) return;
  if (wanted) {
    slot.store(pid);
  } else {
    slot.compare_exchange_strong(pid, 0);
  }
}

std::vector<Channel::Question> Channel::wait_for_questions() {
  std::vector<Question> questions;
  while (true) {
    const uint32_t raised = std::atomic_ref(shared_->questions).load();
    if (closed_) return {};
    for (size_t index = 0; index < kLanes; ++index) {
      heap_lane& lane = shared_->lanes[index];
      if (std::atomic_ref(lane.question).load() != HEAP_ASKING) continue;
      questions.push_back({index,
                           std::atomic_ref(lane.head).load(),
                           {std::atomic_ref(lane.writer_pid).load(), std::atomic_ref(lane.writer).load()}});
    }
    if (!questions.empty()) return questions;
    const timespec patience{.tv_sec = 1};
    ::syscall(SYS_futex, &shared_->questions, FUTEX_WAIT, raised, &patience);
  }
}

bool Channel::answer(const Question& question) {
  heap_lane& lane = shared_->lanes[question.lane];
  uint32_t asking = HEAP_ASKING;
  if (std::atomic_ref(lane.head).load() != question.position ||
      !std::atomic_ref(lane.question).compare_exchange_strong(asking, HEAP_ANSWERED))
    return false;
  wake(lane.question);
  return true;
}

void Channel::reclaim_lanes() {
  for (heap_lane& lane : shared_->lanes) {
    const std::atomic_ref writer(lane.writer);
    int32_t thread = writer.load();
    if (thread > 0 && ::kill(thread, 0) != 0 && errno == ESRCH) writer.compare_exchange_strong(thread, 0);
  }
}

void Channel::close() {
  closed_ = true;
  std::atomic_ref(shared_->closed).store(1);
  std::atomic_ref(shared_->questions).fetch_add(1);
  wake(shared_->questions);
}

}  // namespace scorch::heap
