#include "thread_name.h"

#include "code_book.h"

namespace scorch::runtimes::python {
namespace {

constexpr uint64_t kMostAttributes = 128;
constexpr uint64_t kLongestThreadName = 128;

class ObjectReader {
 public:
  ObjectReader(const Version& version, const ReadMemory& read)
      : minor_(version.minor), layout_(version.layout), objects_(version.objects), read_(read) {}

  template <class T = uint64_t>
  T at(uint64_t address) const {
    T value{};
    return read_(&value, sizeof value, address) ? value : T{};
  }

  std::optional<std::string> text(uint64_t object) const {
    const uint32_t state = at<uint32_t>(object + layout_.text_state) >> layout_.text_kind_shift;
    const uint32_t width = state & 7, compact = 8, ascii = 16;
    if ((state & compact) == 0 || (width != 1 && width != 2 && width != 4)) return std::nullopt;
    std::string characters(std::min(at(object + layout_.text_length), kLongestThreadName) * width, '\0');
    const uint64_t data = object + ((state & ascii) != 0 ? layout_.text_ascii_data : layout_.text_data);
    if (!read_(characters.data(), characters.size(), data)) return std::nullopt;
    return utf8_of(as_bytes(characters), width);
  }

  uint64_t attribute(uint64_t object, std::string_view name) const {
    const auto [keys, values] = attributes_of(object);
    const uint64_t entries = keys + objects_.keys_indices + index_bytes(keys);
    // An entry is a key and a value, after a hash unless the keys are known to be strings.
    const uint64_t hash_bytes = minor_ < 11 || at<uint8_t>(keys + objects_.keys_kind) == 0 ? 8 : 0;
    const uint64_t count = std::min(at(keys + objects_.keys_count), kMostAttributes);
    for (uint64_t i = 0; i < count; ++i) {
      const uint64_t key = entries + i * (16 + hash_bytes) + hash_bytes;
      if (at(at(key) + layout_.text_length) == name.size() && text(at(key)) == name)
        return at(values != 0 ? values + objects_.values_items + i * 8 : key + 8);
    }
    return 0;
  }

 private:
  struct Attributes {
    uint64_t keys;
    uint64_t values;  // 0 if they stand beside the keys
  };

  Attributes attributes_of(uint64_t object) const {
    const uint64_t type = at(object + layout_.object_type);
    const uint64_t dict =
        at(object + (minor_ < 11 ? at(type + objects_.type_dict_offset) : objects_.managed_dict));
    const bool tagged = dict % 2 != 0;
    if (dict != 0 && !tagged) return {at(dict + objects_.dict_keys), at(dict + objects_.dict_values)};
    // Until something asks for its dict, an object has only values, in the order of keys that its type holds.
    const uint64_t keys = at(type + objects_.type_shared_keys);
    if (minor_ == 11) return {keys, at(object + objects_.managed_values)};
    if (minor_ == 12) return {keys, dict + 1};
    return {keys, object + at(type + layout_.type_size)};
  }

  uint64_t index_bytes(uint64_t keys) const {
    if (minor_ >= 11) return uint64_t{1} << (at<uint8_t>(keys + objects_.keys_log2_index_bytes) & 31);
    const uint64_t slots = at(keys + objects_.keys_size);
    return slots * (slots <= 0xff ? 1 : 2);
  }

  uint32_t minor_;
  const python_layout& layout_;
  const ObjectLayout& objects_;
  const ReadMemory& read_;
};

}  // namespace

std::optional<std::string> thread_name(const Version& version, const ReadMemory& read, uint64_t object,
                                       uint64_t own_tid) {
  const ObjectReader reader{version, read};
  const uint64_t id = reader.attribute(object, "_native_id");
  // A thread id fits the first digit, of 30 bits.
  if (id == 0 || reader.at<uint32_t>(id + version.objects.long_digits) != own_tid) return std::nullopt;
  return reader.text(reader.attribute(object, "_name"));
}

}  // namespace scorch::runtimes::python
