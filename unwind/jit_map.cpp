#include "scorch/unwind/jit_map.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "scorch/base/byte_cursor.h"
#include "scorch/base/text.h"

namespace scorch::unwind {
namespace {

std::optional<uint64_t> take_hex(std::string_view& line) {
  const size_t end = std::min(line.find_first_of(" \t"), line.size());
  std::string_view word = line.substr(0, end);
  line = trim(line.substr(end));
  if (word.starts_with("0x") || word.starts_with("0X")) word.remove_prefix(2);
  return parse_integer<uint64_t>(word, 16);
}

struct DumpHeader {
  uint32_t magic, version, size, machine, padding, pid;
  uint64_t time, flags;
};
struct RecordHeader {
  uint32_t type, size;
  uint64_t time;
};
struct CodeLoad {
  uint32_t pid, tid;
  uint64_t mapping, address, size, index;
};
struct CodeMove {
  uint32_t pid, tid;
  uint64_t mapping, old_address, address, size, index;
};
struct LineEntry {
  uint64_t address;
  uint32_t number, discriminator;
};

}  // namespace

const JitFunction::Line* JitFunction::line_at(uint64_t address) const {
  const auto after = std::partition_point(lines.begin(), lines.end(),
                                          [&](const Line& line) { return line.offset <= address - start; });
  return after == lines.begin() ? nullptr : &after[-1];
}

void JitMap::add(JitFunction function) {
  if (function.size == 0 || function.size > UINT32_MAX || function.name.empty()) return;
  by_size_[static_cast<unsigned>(std::bit_width(function.size))].emplace(function.start, functions_.size());
  functions_.push_back(std::move(function));
}

void JitMap::read_perf_map(std::string_view text) {
  text = without_byte_order_mark(text);
  while (consumed_ < text.size()) {
    const size_t end = text.find('\n', consumed_);
    std::string_view line = trim(text.substr(consumed_, end - consumed_));
    const auto start = take_hex(line);
    const auto size = take_hex(line);
    const bool was_read_in_part = !functions_.empty() && functions_.back().since_ns == consumed_ + 1 &&
                                  line.starts_with(functions_.back().name);
    if (was_read_in_part) {
      functions_.back().name = line;
    } else if (start && size) {
      add({*start, *size, consumed_ + 1, std::string(line)});
    }
    // A last line without its end may still be growing, so it is read again next time.
    if (end == std::string_view::npos) break;
    consumed_ = end + 1;
  }
}

void JitMap::read_jitdump(Bytes file) {
  constexpr uint32_t kMagic = 0x4a695444;
  const auto header = ByteCursor{file}.read<DumpHeader>();
  if (header.magic != kMagic || header.size < sizeof header) fail("it is not a jitdump file");
  const bool has_clock_times = (header.flags & 1) == 0;
  consumed_ = std::max<size_t>(consumed_, header.size);
  while (consumed_ + sizeof(RecordHeader) <= file.size()) {
    ByteCursor cursor{file, consumed_};
    const auto record = cursor.read<RecordHeader>();
    if (record.size < sizeof record || record.size - sizeof record > cursor.remaining()) break;
    consumed_ += record.size;
    try {
      read_jitdump_record(record.type, has_clock_times ? record.time : 0,
                          cursor.take(record.size - sizeof record));
    } catch (const TruncatedError&) {
      pending_lines_.clear();
    }
  }
}

void JitMap::read_jitdump_record(uint32_t type, uint64_t time_ns, Bytes body) {
  enum : uint32_t { kLoad, kMove, kLines };
  ByteCursor cursor{body};
  latest_ns_ = std::max(latest_ns_, time_ns);
  if (type == kLoad) {
    const auto load = cursor.read<CodeLoad>();
    JitFunction function{load.address, load.size, time_ns, std::string(cursor.c_string())};
    if (pending_address_ == load.address) function.lines = std::exchange(pending_lines_, {});
    const size_t position = functions_.size();
    add(std::move(function));
    if (position < functions_.size()) by_code_index_[load.index] = position;
  } else if (type == kMove) {
    const auto move = cursor.read<CodeMove>();
    const auto moved = by_code_index_.find(move.index);
    constexpr size_t kLongestCopiedName = 1024;
    if (moved != by_code_index_.end())
      add({move.address, move.size, time_ns, functions_[moved->second].name.substr(0, kLongestCopiedName)});
  } else if (type == kLines) {
    pending_address_ = cursor.read<uint64_t>();
    pending_lines_.clear();
    for (size_t left = cursor.checked_count(cursor.read<uint64_t>(), sizeof(LineEntry)); left > 0; --left) {
      const auto entry = cursor.read<LineEntry>();
      const std::string_view file = cursor.c_string();
      if (files_.empty() || (file != files_.back() && file != "\xff")) files_.emplace_back(file);
      pending_lines_.push_back({entry.address - pending_address_, entry.number, &files_.back()});
    }
    std::stable_sort(pending_lines_.begin(), pending_lines_.end(),
                     [](const auto& a, const auto& b) { return a.offset < b.offset; });
  }
}

const JitFunction* JitMap::find(uint64_t address, uint64_t time_ns) const {
  // Some runtimes announce code just after it has begun to run, so the first one after the time will do too.
  std::optional<size_t> last_before;
  std::optional<size_t> first_after;
  for (const auto& [size_bits, starts] : by_size_) {
    const uint64_t reach = std::min(address, uint64_t{1} << size_bits);
    for (auto next = starts.lower_bound(address - reach); next != starts.end() && next->first <= address;
         ++next) {
      const JitFunction& function = functions_[next->second];
      if (address - function.start >= function.size) continue;
      if (function.since_ns <= time_ns) {
        last_before = std::max(last_before.value_or(0), next->second);
      } else {
        first_after = std::min(first_after.value_or(SIZE_MAX), next->second);
      }
    }
  }
  return last_before ? &functions_[*last_before] : first_after ? &functions_[*first_after] : nullptr;
}

}  // namespace scorch::unwind
