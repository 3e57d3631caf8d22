#include "live_process.h"

#include <cerrno>

#include "scorch/base/error.h"
#include "scorch/base/process_memory.h"

namespace scorch {

LiveProcess::~LiveProcess() {
  attached_.clear();
  for (const uint32_t id : held_functions_) shared_.functions.release(id);
}

void LiveProcess::inherit(const LiveProcess& parent) {
  moved_code = parent.moved_code;
  for (const Attached& attached : parent.attached_) add_runtime(attached.build, attached.bias);
}

void LiveProcess::add_runtime(const std::shared_ptr<const runtimes::Build>& build, uint64_t bias) {
  for (const Attached& attached : attached_) {
    if (attached.build == build && attached.bias == bias) return;
  }
  Attached& added = attached_.emplace_back(Attached{build, bias});
  try {
    added.runtime = build->attach(*this, bias);
  } catch (const Error& error) {
    note(error.what());
  }
  if (added.runtime) runtimes_.push_back(added.runtime.get());
}

bool LiveProcess::read(uint64_t address, std::span<std::byte> into) {
  size_t size = read_process_memory(pid_, address, into);
  // The main thread may exit before the others.
  if (size == 0 && errno == ESRCH && shared_.sampled.pid == pid_)
    size = read_process_memory(shared_.sampled.tid, address, into);
  return size == into.size();
}

uint32_t LiveProcess::function_id(const capture::ScriptFunction& function) {
  const uint32_t id = shared_.functions.hold(function);
  if (!held_functions_.insert(id).second) shared_.functions.release(id);
  return id;
}

void LiveProcess::name_thread(capture::Task task, std::string_view name) {
  shared_.records.write(capture::Comm{shared_.time_ns, task, name});
}

void LiveProcess::note(std::string_view text) {
  constexpr size_t kMaxNotes = 100;
  if (shared_.notes.size() < kMaxNotes && shared_.notes.emplace(text).second)
    shared_.records.write(capture::Note{text});
}

}  // namespace scorch
