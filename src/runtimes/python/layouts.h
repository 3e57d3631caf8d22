#pragma once

#include <cstdint>

#include "scorch/runtimes/python/walk_state.h"

namespace scorch::runtimes::python {

// What it takes to read an attribute of an instance.
struct ObjectLayout {
  int16_t managed_dict;    // from the object; 0 where the type gives the offset
  int16_t managed_values;  // 3.11: a pointer to the values of an object that has no dict yet
  uint16_t type_dict_offset, type_shared_keys;
  uint16_t dict_keys, dict_values, values_items;
  uint16_t keys_size, keys_log2_index_bytes, keys_kind, keys_count, keys_indices;
  uint16_t long_digits;
};

struct Version {
  uint32_t minor;
  bool free_threaded;
  python_layout layout;
  // From 3.13, where in _Py_DebugOffsets each field of the layout is given; 0 for those that are not.
  python_layout debug_offsets;
  ObjectLayout objects;
};

inline constexpr Version kVersions[] = {
#include "layouts.inc"
};

// The newest that is no later than the given one, or null.
const Version* version_for(uint32_t minor, bool free_threaded);

}  // namespace scorch::runtimes::python
