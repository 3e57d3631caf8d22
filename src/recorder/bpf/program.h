#pragma once

#include <sys/types.h>

#include <memory>
#include <vector>

#include "messages.h"
#include "scorch/base/mapped_file.h"
#include "scorch/base/unique_fd.h"

struct bpf_object;

namespace scorch::recorder::bpf {

// The BPF program and its maps, in the kernel. Only descriptors hold them there, so they go when scorch does,
// however it ends.
class Program {
 public:
  // Loads the named entry points. Throws SamplerUnavailable with the cause and the remedy, as do the rest.
  Program(const Settings& settings, const std::vector<const char*>& entries);

  // Runs an entry at its own tracepoint, for as long as this exists.
  void attach(const char* entry);
  // Runs an entry at each sample of a perf event.
  void attach(const char* entry, const UniqueFd& event, Cookie cookie);

  void add_target(pid_t id, TargetBit bit);

  int map(const char* name) const;
  template <class Key, class Value>
  void set(const char* map_name, const Key& key, const Value& value) {
    set_bytes(map_name, &key, &value);
  }

 private:
  struct Close {
    void operator()(bpf_object* object) const;
  };

  int entry_fd(const char* entry) const;
  void set_bytes(const char* map_name, const void* key, const void* value);

  std::unique_ptr<bpf_object, Close> object_;
  MappedRegion targets_;
  std::vector<UniqueFd> links_;
};

// Throws SamplerUnavailable if this process plainly may not load it.
void require_bpf_privilege();
// Whether the kernel can run a program in a thread just as it gets a CPU.
bool has_resume_tracepoint();

}  // namespace scorch::recorder::bpf
