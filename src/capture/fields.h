#pragma once

// A record's fields to bytes and back, as its Schema lists them.

#include "scorch/base/byte_cursor.h"
#include "scorch/capture/schema.h"

namespace scorch::capture {

// Runs `write`, and puts the number of bytes that it appended in front of them.
void append_sized(std::string& out, auto write) {
  const size_t start = out.size();
  out.push_back(0);
  write();
  std::string size;
  append_varint(size, out.size() - start - 1);
  out.replace(start, 1, size);
}

class FieldWriter {
 public:
  explicit FieldWriter(std::string& out) : out_(out) {}

  void operator()(const auto&... fields) { (put(fields), ...); }
  void added(const auto&... fields) { (put(fields), ...); }

 private:
  void put(int32_t value) { append_signed_varint(out_, value); }
  void put(Bytes bytes) { append_string(out_, as_text(bytes)); }
  template <class Item>
  void put(const std::vector<Item>& items) {
    append_varint(out_, items.size());
    for (const Item& item : items) append_sized(out_, [&] { put(item); });
  }
  template <class T>
  void put(const T& value) {
    if constexpr (std::is_scalar_v<T>)
      append_varint(out_, static_cast<uint64_t>(value));
    else if constexpr (std::is_convertible_v<T, std::string_view>)
      append_string(out_, value);
    else
      Schema<T>::fields(value, *this);
  }

  std::string& out_;
};

class FieldReader {
 public:
  // In version 1 nothing is `sized`. Later, `in` ends where the record or the list's item does.
  FieldReader(ByteCursor& in, bool sized) : in_(in), sized_(sized) {}

  void operator()(auto&... fields) { (get(fields), ...); }
  void added(auto&... fields) { ((sized_ && !in_.at_end() ? get(fields) : void()), ...); }

 private:
  static constexpr uint64_t kMaxListItems = 4096;

  uint64_t number_up_to(uint64_t limit) {
    const uint64_t value = in_.varint();
    if (value > limit) fail("a field holds {}, above its limit of {}", value, limit);
    return value;
  }
  void get(int32_t& value) { value = static_cast<int32_t>(in_.signed_varint()); }
  void get(Arch& arch) { arch = static_cast<Arch>(number_up_to(static_cast<uint64_t>(Arch::Aarch64))); }
  void get(Unit& unit) { unit = static_cast<Unit>(number_up_to(static_cast<uint64_t>(Unit::Samples))); }
  void get(Bytes& bytes) { bytes = as_bytes(in_.string()); }
  template <class Item>
  void get(std::vector<Item>& items) {
    items.resize(number_up_to(kMaxListItems));
    for (Item& item : items) {
      ByteCursor own(sized_ ? in_.take(in_.varint()) : Bytes{});
      FieldReader(sized_ ? own : in_, sized_).get(item);
    }
  }
  template <class T>
  void get(T& value) {
    if constexpr (requires { T::Count; })
      value = static_cast<T>(number_up_to(static_cast<uint64_t>(T::Count) - 1));
    else if constexpr (std::is_scalar_v<T>)
      value = static_cast<T>(in_.varint());
    else if constexpr (std::is_convertible_v<T, std::string_view>)
      value = in_.string();
    else
      Schema<T>::fields(value, *this);
  }

  ByteCursor& in_;
  bool sized_;
};

}  // namespace scorch::capture
