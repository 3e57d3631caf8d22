#include "blocked_reader.h"

#include <sys/stat.h>

#include "scorch/base/files.h"
#include "scorch/base/format.h"
#include "scorch/base/text.h"
#include "wait_kinds.h"

namespace scorch::recorder {
namespace {

constexpr uint64_t kUnboundedBlockedBytes = 64 << 10;
constexpr size_t kMostBlockedFiles = 64;

WaitKind kind_of(capture::Task task, const CallLine& call) {
  constexpr uint64_t kMostDescriptors = 1 << 20;
  struct stat status {};
  if (call.number >= 0 && call.arguments[0] < kMostDescriptors)
    ::stat(formatted("/proc/{}/fd/{}", task.tid, call.arguments[0]).c_str(), &status);
  return wait_kind({call.number, call.arguments[0], call.arguments[1], status.st_mode});
}

}  // namespace

std::optional<CallLine> parse_call_line(std::string_view text) {
  const auto words = split(trim(text), ' ');
  CallLine call;
  if (words.size() != 3 && words.size() != 3 + call.arguments.size()) return std::nullopt;
  const auto hex = [](std::string_view word) {
    return parse_integer<uint64_t>(word.substr(std::min<size_t>(2, word.size())), 16).value_or(0);
  };
  call.number = parse_integer<int64_t>(words[0]).value_or(-1);
  for (size_t i = 3; i < words.size(); ++i) call.arguments[i - 3] = hex(words[i - 2]);
  call.stack_pointer = hex(words[words.size() - 2]);
  call.pc = hex(words.back());
  return call;
}

bool may_read_blocked(pid_t task) { return read_file(formatted("/proc/{}/syscall", task)).has_value(); }

capture::StackRequests::Request BlockedReader::request_for(int32_t pid) const {
  return requests_ != nullptr ? requests_->of(pid) : capture::StackRequests::Request{};
}

std::optional<WaitKind> BlockedReader::read(capture::Task task, uint64_t time_ns, capture::RecordSink& sink) {
  if (files_.size() > kMostBlockedFiles) files_.clear();
  Files& files = files_.try_emplace(task.tid, task).first->second;
  const auto turns = [&] {
    return parse_scheduler_counts(files.schedule.read()).value_or(SchedulerCounts{}).turns;
  };
  const uint64_t turns_before = turns();
  errno = 0;
  const std::string line(files.call.read());
  was_refused_ |= line.empty() && (errno == EPERM || errno == EACCES);
  const auto call = parse_call_line(line);
  // A kernel thread has no stack of this kind.
  if (!call || call->stack_pointer == 0) return std::nullopt;

  const auto request = request_for(task.pid);
  Registers registers;
  registers.set(sp_register(kHostArch), call->stack_pointer);
  registers.set(pc_register(kHostArch), call->pc);
  capture::Sample sample{.time_ns = time_ns, .task = task, .blocking = true, .registers = &registers};
  copier_.copy(task, call->stack_pointer, std::max(request.stack_bytes, kUnboundedBlockedBytes), stack_);
  stack_.give_to(sample);
  if (request.runtime_state && requests_->make_state_reader) {
    if (!state_reader_) state_reader_ = requests_->make_state_reader();
    sample.runtime_state = state_reader_->read(task);
  }
  const WaitKind kind = kind_of(task, *call);
  if (turns_before != 0 ? turns() != turns_before : files.call.read() != line) {
    if (!sample.runtime_state.empty()) state_reader_->discard_last();
    return std::nullopt;
  }
  sink.write(sample);
  return kind;
}

}  // namespace scorch::recorder
