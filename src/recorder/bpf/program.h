#pragma once

#include <sys/types.h>

#include <vector>

#include "messages.h"
#include "object.h"
#include "scorch/base/mapped_file.h"
#include "scorch/base/unique_fd.h"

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
  int entry_fd(const char* entry) const;
  void set_bytes(const char* map_name, const void* key, const void* value);

  Object object_;
  MappedRegion targets_;
  std::vector<UniqueFd> links_;
};

}  // namespace scorch::recorder::bpf
