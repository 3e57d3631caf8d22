#pragma once

#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <optional>
#include <type_traits>

#include "scorch/base/output.h"
#include "scorch/base/text.h"

namespace scorch::exporters {

// Streams JSON to an Output. Nested values are written by functions, so brackets always pair.
class JsonWriter {
 public:
  explicit JsonWriter(Output& out) : out_(out) {}

  // A number, a bool, text, nullptr, an optional of these, or a function that writes one value.
  template <class Value>
  void value(const Value& item) {
    if constexpr (std::is_invocable_v<Value>) {
      item();
    } else if constexpr (std::is_null_pointer_v<Value>) {
      writer_.Null();
    } else if constexpr (std::is_same_v<Value, bool>) {
      writer_.Bool(item);
    } else if constexpr (std::is_floating_point_v<Value>) {
      writer_.Double(item);
    } else if constexpr (std::is_signed_v<Value>) {
      writer_.Int64(item);
    } else if constexpr (std::is_unsigned_v<Value>) {
      writer_.Uint64(item);
    } else {
      const std::string text = valid_utf8(item);
      writer_.String(text.data(), static_cast<rapidjson::SizeType>(text.size()));
    }
  }
  template <class Value>
  void value(const std::optional<Value>& item) {
    item ? value(*item) : value(nullptr);
  }
  // Text that is already a JSON value.
  void raw(std::string_view json) { writer_.RawValue(json.data(), json.size(), rapidjson::kNumberType); }

  template <class Value>
  void field(const char* key, const Value& item) {
    writer_.Key(key);
    value(item);
  }

  template <class Fields>
  void object(Fields fields) {
    writer_.StartObject();
    fields();
    writer_.EndObject();
    drain();
  }
  template <class Fields>
  void object(const char* key, Fields fields) {
    field(key, [&] { object(fields); });
  }

  // `each` writes one value for each item, or returns it.
  template <class Items, class Each>
  void array(const char* key, const Items& items, Each each) {
    writer_.Key(key);
    writer_.StartArray();
    for (const auto& item : items) {
      if constexpr (std::is_void_v<decltype(each(item))>) {
        each(item);
      } else {
        value(each(item));
      }
      drain();
    }
    writer_.EndArray();
  }
  void empty_array(const char* key) {
    field(key, [&] { raw("[]"); });
  }

 private:
  void drain() {
    constexpr size_t kChunkBytes = size_t{1} << 16;
    if (buffer_.GetSize() < kChunkBytes && !writer_.IsComplete()) return;
    out_.write({buffer_.GetString(), buffer_.GetSize()});
    buffer_.Clear();
  }

  Output& out_;
  rapidjson::StringBuffer buffer_;
  rapidjson::Writer<rapidjson::StringBuffer> writer_{buffer_};
};

}  // namespace scorch::exporters
