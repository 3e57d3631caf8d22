#include "script_functions.h"

#include "scorch/base/byte_cursor.h"

namespace scorch {

uint32_t ScriptFunctions::hold(const capture::ScriptFunction& function) {
  // Several times what the largest programs define.
  constexpr size_t kMaxFunctions = size_t{1} << 20, kMaxTextBytes = 4096;
  const auto key_of = [](const capture::ScriptFunction& fields) {
    std::string key{static_cast<char>(fields.language), static_cast<char>(fields.machinery)};
    append_string(key, fields.name.empty() ? "[unknown]" : fields.name.substr(0, kMaxTextBytes));
    append_string(key, fields.file.substr(0, kMaxTextBytes));
    return key;
  };
  std::string key = key_of(function);
  if (ids_.size() >= kMaxFunctions && !ids_.contains(key)) key = key_of({.language = function.language});
  const auto [place, is_new] = ids_.try_emplace(std::move(key));
  if (is_new) {
    if (free_ids_.empty()) {
      free_ids_.push_back(static_cast<uint32_t>(entries_.size()));
      entries_.emplace_back();
    }
    place->second = free_ids_.back();
    free_ids_.pop_back();
    entries_[place->second] = {.key = &place->first, .announced = false};
  }
  ++entries_[place->second].holders;
  return place->second;
}

void ScriptFunctions::release(uint32_t id) {
  if (--entries_[id].holders > 0) return;
  ids_.erase(ids_.find(*entries_[id].key));
  entries_[id] = {};
  free_ids_.push_back(id);
}

void ScriptFunctions::forget_announcements() {
  for (Entry& entry : entries_) entry.announced = entry.key == nullptr;
}

void ScriptFunctions::write_record(uint32_t id, capture::RecordSink& sink) {
  entries_[id].announced = true;
  ByteCursor key(as_bytes(*entries_[id].key));
  capture::ScriptFunction function{.id = id, .language = key.read<capture::Language>()};
  function.machinery = key.read<bool>();
  function.name = key.string();
  function.file = key.string();
  sink.write(function);
}

}  // namespace scorch
