#include <array>
#include <functional>

#include "schema.h"
#include "scorch/base/byte_cursor.h"
#include "scorch/base/expansion.h"
#include "scorch/base/parallel.h"
#include "scorch/base/text.h"
#include "scorch/profile/profile_file.h"
#include "version1.h"

namespace scorch {
namespace {

using namespace profile_file;

template <class Field>
void store_checked(Field& field, uint64_t value, uint64_t bound) {
  field = static_cast<Field>(value);
  if (static_cast<uint64_t>(field) != value || (value >= bound && bound != kUnbounded)) [[unlikely]] {
    damaged("a value or an id is out of range");
  }
}

struct RunDecoder {
  ByteCursor bytes;

  template <class Field>
  void number(Field& field, uint64_t bound = kUnbounded) {
    store_checked(field, bytes.varint(), bound);
  }
  bool has_ended() const { return bytes.at_end(); }
  void text(std::string& field) { field = bytes.string(); }
  template <class Items, class Each>
  void list(Items& items, size_t limit, Each each) {
    const uint64_t count = bytes.varint();
    if (count > limit) damaged(formatted("a list has {} items, and the limit is {}", count, limit));
    items.resize(bytes.checked_count(count, 1));
    for (auto& item : items) each(item);
  }
};

template <class Row>
void decode_rows(const Section& section, std::span<Row> rows, const Bounds& bounds) {
  const std::string content = decompress(section.frame);
  size_t offset = 0, columns = 0;
  visit_columns(rows.data(), bounds, [&](auto member, Coding coding, uint64_t bound) {
    if (columns++ >= required_columns(section.tag) && offset == content.size()) return;
    ByteCursor bytes(as_bytes(content), offset);
    if (coding == Coding::Delta) {
      uint64_t value = 0;
      for (Row& row : rows) {
        value += static_cast<uint64_t>(bytes.signed_varint());
        store_checked(row.*member, value, bound);
      }
    } else {
      for (Row& row : rows) store_checked(row.*member, bytes.varint(), bound);
    }
    offset = bytes.offset();
  });
}

void decode_strings(const std::vector<Section>& sections, StringTable& strings) {
  for (const Section& section : sections) {
    if (section.tag != Tag::Strings) continue;
    const std::string content = decompress(section.frame);
    ByteCursor lengths(as_bytes(content));
    ByteCursor text = lengths;
    for (size_t row = 0; row < section.rows; ++row) text.varint();
    for (size_t row = 0; row < section.rows; ++row) strings.add(as_text(text.take(lengths.varint())));
  }
}

// Refuses what would be slow or large to decode, from the directory and the frames' headers alone.
void check_sizes(const std::vector<Section>& sections) {
  // Strings are distinct, so each takes bits of its own however well they compress.
  constexpr size_t kMaxStringsPerByte = 64;
  size_t string_bytes = 0, stored_string_bytes = 0;
  for (const auto& [tag, rows, frame] : sections) {
    if (tag == Tag::Strings) {
      if ((string_bytes += content_size(frame)) > kMaxStringBytes)
        damaged(formatted("its names are over the limit of {} GiB", kMaxStringBytes >> 30));
      stored_string_bytes += frame.size();
      if (rows > frame.size() * kMaxStringsPerByte)
        damaged(
            formatted("its names repeat: more than {} share a byte, which is the limit", kMaxStringsPerByte));
    } else if (tag >= Tag::Modules && tag <= Tag::Wakeups) {
      if (rows > kMaxSectionRows) {
        damaged(formatted("a section has {} rows, and the limit is {}", rows, kMaxSectionRows));
      }
      if (content_size(frame) > rows * kMaxRowBytes)
        damaged(formatted("a section is too large for its rows: the limit is {} bytes each", kMaxRowBytes));
    }
  }
  check_expansion(stored_string_bytes, string_bytes);
}

size_t rows_tagged(const std::vector<Section>& sections, Tag tag) {
  size_t rows = 0;
  for (const Section& section : sections) rows += section.tag == tag ? section.rows : 0;
  if (rows > kMaxRows) damaged(formatted("a table has {} rows, and the limit is {}", rows, kMaxRows));
  return rows;
}

template <class Row>
void reserve_rows(std::vector<Row>& table, size_t rows) {
  try {
    table.reserve(rows);
  } catch (const std::bad_alloc&) {
    fail("the profile claims a table of {} rows, and there is not {} of memory for it", grouped_digits(rows),
         size_text(rows * sizeof(Row)));
  }
}

void check_order(const Profile& profile) {
  for (size_t id = 1; id < profile.stacks.size(); ++id) {
    if (index_of(profile.stacks[static_cast<StackId>(id)].caller) >= id) damaged("a stack calls itself");
  }
  std::array<uint64_t, Profile::kMaxEvents> totals{};
  uint64_t time_ns = 0;
  for (const Sample& sample : profile.samples) {
    if (sample.time_ns < time_ns) damaged("its samples are out of time order");
    time_ns = sample.time_ns;
    uint64_t& total = totals[index_of(sample.event)];
    if (__builtin_add_overflow(total, sample.weight, &total)) damaged("its weights add up to over 64 bits");
    if (sample.duration_ns > UINT64_MAX - time_ns) damaged("a sample lasts beyond the end of time");
  }
  const auto earlier = [](const Wakeup& a, const Wakeup& b) { return a.time_ns < b.time_ns; };
  if (!std::is_sorted(profile.wakeups.begin(), profile.wakeups.end(), earlier))
    damaged("its wake-ups are out of time order");
  if (!std::is_sorted(profile.info.later_runs_ns.begin(), profile.info.later_runs_ns.end()))
    damaged("its runs are out of time order");
}

Profile decode_profile(const std::vector<Section>& sections) {
  Profile profile;
  if (sections.empty() || sections.front().tag != Tag::Run) damaged("it does not describe its run");
  check_sizes(sections);
  const std::string run = decompress(sections.front().frame);
  RunDecoder decoder{ByteCursor(as_bytes(run))};
  visit_run(decoder, profile);

  const Bounds bounds{rows_tagged(sections, Tag::Strings) + 1, rows_tagged(sections, Tag::Modules) + 1,
                      rows_tagged(sections, Tag::Frames),      rows_tagged(sections, Tag::Stacks) + 1,
                      rows_tagged(sections, Tag::Threads),     profile.events.size()};
  // A few bytes can claim many rows, so memory is touched a wave at a time, as long as the rows decode.
  constexpr size_t kJobsPerWave = 64;
  std::vector<std::function<void()>> jobs{[&] { decode_strings(sections, profile.strings); }};
  const auto run_jobs = [&] {
    parallel_for(jobs.size(), [&](size_t i) { jobs[i](); });
    jobs.clear();
  };
  visit_tables(profile, [&](Tag tag, auto& table, size_t first) {
    reserve_rows(table, first + rows_tagged(sections, tag));
    table.resize(first);
    for (const Section& section : sections) {
      if (section.tag != tag) continue;
      table.resize(table.size() + section.rows);
      const auto rows = std::span(table.data(), table.size()).last(section.rows);
      jobs.emplace_back([&section, &bounds, rows] { decode_rows(section, rows, bounds); });
      if (jobs.size() == kJobsPerWave) run_jobs();
    }
  });
  run_jobs();
  check_order(profile);
  return profile;
}

}  // namespace

bool is_profile_file(Bytes start) { return as_text(start).starts_with(kMagic); }

Profile read_profile(Bytes file) {
  try {
    Profile profile = decode_profile(read_sections(file));
    if (version_of(file) == 1) upgrade_version1(profile);
    return profile;
  } catch (const TruncatedError&) {
    damaged("a part of it is cut short");
  }
}

}  // namespace scorch
