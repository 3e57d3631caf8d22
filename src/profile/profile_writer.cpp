#include <functional>

#include "schema.h"
#include "scorch/base/parallel.h"
#include "scorch/profile/profile_file.h"

namespace scorch {
namespace {

using namespace profile_file;

// Small enough to stay in a core's cache while its columns are visited in turn.
constexpr size_t kRowsPerSection = size_t{1} << 14;
constexpr size_t kStringBytesPerSection = size_t{1} << 20;

struct RunEncoder {
  std::string bytes;

  template <class Field>
  void number(Field field, uint64_t /*bound*/ = kUnbounded) {
    append_varint(bytes, static_cast<uint64_t>(field));
  }
  static bool has_ended() { return false; }
  void text(std::string_view field) { append_string(bytes, field); }
  template <class Items, class Each>
  void list(const Items& items, size_t limit, Each each) {
    if (items.size() > limit) fail("a profile cannot hold a list of {} items", items.size());
    number(items.size());
    for (const auto& item : items) each(item);
  }
};

template <class Row>
std::string encode_rows(std::span<const Row> rows) {
  std::string bytes;
  bytes.reserve(rows.size() * sizeof(Row) / 2);
  visit_columns(rows.data(), Bounds{}, [&](auto member, Coding coding, uint64_t /*bound*/) {
    uint64_t above = 0;
    for (const Row& row : rows) {
      const auto value = static_cast<uint64_t>(row.*member);
      if (coding == Coding::Delta) {
        append_signed_varint(bytes, static_cast<int64_t>(value - above));
      } else {
        append_varint(bytes, value);
      }
      above = value;
    }
  });
  return bytes;
}

std::string encode_strings(const StringTable& strings, size_t first, size_t end) {
  std::string bytes;
  for (size_t id = first; id < end; ++id) append_varint(bytes, strings[static_cast<StringId>(id)].size());
  for (size_t id = first; id < end; ++id) bytes += strings[static_cast<StringId>(id)];
  return bytes;
}

}  // namespace

void write_profile(const Profile& profile, Output& out) {
  std::vector<Section> sections;
  std::vector<std::function<std::string()>> encoders;
  const auto add = [&](Tag tag, size_t rows, std::function<std::string()> encode) {
    sections.push_back({tag, rows});
    encoders.push_back(std::move(encode));
  };

  add(Tag::Run, 1, [&] {
    RunEncoder encoder;
    visit_run(encoder, profile);
    return encoder.bytes;
  });
  for (size_t first = 1, end = 1; first < profile.strings.size(); first = end) {
    for (size_t bytes = 0; end < profile.strings.size() && bytes < kStringBytesPerSection; ++end) {
      bytes += profile.strings[static_cast<StringId>(end)].size();
    }
    add(Tag::Strings, end - first, [&, first, end] { return encode_strings(profile.strings, first, end); });
  }
  visit_tables(profile, [&](Tag tag, const auto& table, size_t first) {
    if (table.size() > kMaxRows) {
      fail("a profile holds at most {} samples, frames or stacks\nrecord with --rotate", kMaxRows);
    }
    for (; first < table.size(); first += kRowsPerSection) {
      const std::span rows(table.data() + first, std::min(kRowsPerSection, table.size() - first));
      add(tag, rows.size(), [rows] { return encode_rows(rows); });
    }
  });

  std::vector<std::string> frames(sections.size());
  parallel_for(sections.size(), [&](size_t i) {
    frames[i] = compress(encoders[i]());
    sections[i].frame = as_bytes(frames[i]);
  });
  write_sections(sections, out);
}

}  // namespace scorch
