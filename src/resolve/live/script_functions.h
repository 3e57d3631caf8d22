#pragma once

#include <absl/container/node_hash_map.h>

#include "scorch/capture/records.h"

namespace scorch {

// Numbers the functions that runtimes name. Processes share ids, and an id that none holds is used again.
class ScriptFunctions {
 public:
  // Each call holds the id until a release().
  uint32_t hold(const capture::ScriptFunction& function);
  void release(uint32_t id);

  // Writes the function's record, unless the sink has had it.
  void announce(uint32_t id, capture::RecordSink& sink) {
    if (id < entries_.size() && !entries_[id].announced) write_record(id, sink);
  }
  // What follows must stand alone.
  void forget_announcements();

 private:
  struct Entry {
    const std::string* key = nullptr;
    uint32_t holders = 0;
    bool announced = true;
  };
  void write_record(uint32_t id, capture::RecordSink& sink);

  absl::node_hash_map<std::string, uint32_t> ids_;  // by the function's fields, packed
  std::vector<Entry> entries_;
  std::vector<uint32_t> free_ids_;
};

}  // namespace scorch
