#include "reader.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "schema.h"
#include "scorch/base/byte_cursor.h"
#include "scorch/base/clock.h"
#include "scorch/base/text.h"
#include "scorch/profile/builder.h"
#include "scorch/store/store.h"

namespace scorch::store {
namespace {

constexpr long kQueryPatienceS = 120;
constexpr uint64_t kMostRows = 20'000'000;
constexpr uint8_t kMostDecimals = 18;

template <class Enum>
Enum read_enum(ByteCursor& in, Enum end) {
  const auto value = in.read<uint8_t>();
  if (value >= index_of(end))
    fail("it holds a kind of data that this scorch does not know\nuse a newer scorch");
  return static_cast<Enum>(value);
}

template <class Map>
std::vector<uint64_t> keys_of(const Map& map) {
  std::vector<uint64_t> keys;
  keys.reserve(map.size());
  for (const auto& entry : map) keys.push_back(entry.first);
  return keys;
}

// Five queries: the slices, their sums, then what the hashes in them stand for. Whatever is pushed meanwhile
// only adds to what the later ones find.
class SumReader {
 public:
  SumReader(Connection& server, const Address& address)
      : server_(server), address_(address), condition_(condition_for(address.query)) {}

  Profile run(std::vector<std::string>& warnings) && {
    read_sums();
    if (sums_.empty()) fail_with_listing(server_, address_);
    read_series();
    read_stacks();
    add_rows();
    if (has_gaps_)
      warnings.emplace_back(
          "the store has lost some stacks or frames, whose weight is shown under [missing]");
    RunInfo& info = builder_.profile().info;
    info.timed = false;
    info.command = trim(address_.text() + ' ' + describe(address_.query));
    info.start_unix_ns = uint64_t{first_s_} * kNsPerSecond;
    info.duration_ns = uint64_t{end_s_ - std::min(end_s_, first_s_)} * kNsPerSecond;
    return std::move(builder_).finish();
  }

 private:
  struct Sum {
    uint64_t series, stack, weight, count;
  };
  struct Series {
    EventId event{};
    ThreadId thread{};
  };
  struct Stack {
    StackId id = StackId::Empty;
    StackEnd end = StackEnd::Unknown;
    bool found = false;
  };

  // One copy of each slice. FINAL would do the same, on one thread and after copying every array.
  std::vector<uint64_t> choose_copies() {
    const std::string answer = server_.query(formatted(
        "SELECT bitXor(slice, max(precedence)) FROM {} PREWHERE {} GROUP BY slice LIMIT {} FORMAT RowBinary",
        kSamples.name_in(address_), condition_, kMostRows + 1));
    std::vector<uint64_t> copies;
    for (ByteCursor in(as_bytes(answer)); !in.at_end();) copies.push_back(in.read<uint64_t>());
    if (copies.size() > kMostRows)
      fail("over {} slices match, which is the limit\nask for less with --where and --since",
           grouped_digits(kMostRows));
    return copies;
  }

  void read_sums() {
    const std::vector<uint64_t> copies = choose_copies();
    if (copies.empty()) return;
    // One key sums twice as fast as two. A row unfolds into thousands, so few are taken at a time.
    const std::string answer = server_.query(
        formatted(
            "SELECT any(series), bitXor(series, stack) AS both_hashes, sum(weight), sum(samples) FROM {} "
            "ARRAY JOIN stacks AS stack, weights AS weight, counts AS samples "
            "PREWHERE {} AND bitXor(slice, precedence) IN wanted "
            "GROUP BY both_hashes LIMIT {} SETTINGS max_block_size = 32 FORMAT RowBinary",
            kSamples.name_in(address_), condition_, kMostRows + 1),
        copies);
    if (answer.size() > kMostRows * sizeof(Sum))
      fail("over {} distinct stacks match, which is the limit\nask for less with --where and --since",
           grouped_digits(kMostRows));
    for (ByteCursor in(as_bytes(answer)); !in.at_end();) {
      Sum& sum = sums_.emplace_back(in.read<Sum>());
      sum.stack ^= sum.series;
      stacks_.try_emplace(sum.stack);
    }
    // The server's order varies, and the same data should give the same picture.
    std::sort(sums_.begin(), sums_.end(), [](const Sum& a, const Sum& b) {
      return std::tie(a.series, a.stack) < std::tie(b.series, b.stack);
    });
  }

  void read_series() {
    const std::string answer = server_.query(formatted(
        "SELECT series, any(event), any(event_kind), any(unit), any(decimals), min(frequency), "
        "max(frequency), any(process), any(thread), toUInt32(min(time)), toUInt32(max(time)), "
        "toUInt32(max(toUInt32(time) + ceil(seconds))), min(event_rank) AS first_rank "
        "FROM {} PREWHERE {} GROUP BY series ORDER BY first_rank, count() DESC, series FORMAT RowBinary",
        kSamples.name_in(address_), condition_));
    for (ByteCursor in(as_bytes(answer)); !in.at_end();) {
      Series& series = series_[in.read<uint64_t>()];
      series.event = read_event(in);
      const StringId process = builder_.intern(in.string());
      series.thread = builder_.intern(Thread{.name = builder_.intern(in.string()), .process_name = process});
      first_s_ = std::min(first_s_, in.read<uint32_t>());
      last_s_ = std::max(last_s_, in.read<uint32_t>());
      end_s_ = std::max(end_s_, in.read<uint32_t>());
      in.skip(1);
    }
  }

  EventId read_event(ByteCursor& in) {
    Event event{.name = std::string(in.string())};
    event.kind = read_enum(in, EventKind::Count);
    event.unit = read_enum(in, static_cast<Unit>(index_of(Unit::Samples) + 1));
    event.decimals = read_enum<uint8_t>(in, kMostDecimals + 1);
    const auto lowest_hz = in.read<uint64_t>(), highest_hz = in.read<uint64_t>();
    event.frequency_hz = lowest_hz == highest_hz ? lowest_hz : 0;
    auto& events = builder_.profile().events;
    const auto known = std::find_if(events.begin(), events.end(), [&](const Event& other) {
      return std::tie(other.name, other.kind, other.unit, other.decimals) ==
             std::tie(event.name, event.kind, event.unit, event.decimals);
    });
    if (known == events.end()) {
      if (events.size() == Profile::kMaxEvents)
        fail("over {} events match, which is the limit\nask for less with --where", Profile::kMaxEvents);
      return events.add(std::move(event));
    }
    if (known->frequency_hz != event.frequency_hz) known->frequency_hz = 0;
    return static_cast<EventId>(known - events.begin());
  }

  std::string look_up(const TableLayout& table, const std::vector<uint64_t>& hashes) {
    if (hashes.empty()) return {};
    return server_.query(formatted("SELECT {} FROM {} WHERE day >= toDate({}) AND day <= toDate({}) "
                                   "AND hash IN wanted LIMIT 1 BY hash FORMAT RowBinary",
                                   table.column_names(1), table.name_in(address_), day_of(first_s_),
                                   last_day_of_week(day_of(last_s_))),
                         hashes);
  }

  void read_stacks() {
    struct Stored {
      uint64_t hash;
      StackEnd end;
      Bytes frames;
    };
    const std::string answer = look_up(kStacks, keys_of(stacks_));
    std::vector<Stored> all;
    for (ByteCursor in(as_bytes(answer)); !in.at_end();) {
      all.push_back({in.read<uint64_t>(), read_enum(in, StackEnd::Count),
                     in.take(in.checked_count(in.varint(), sizeof(uint64_t)) * sizeof(uint64_t))});
      for (ByteCursor frames(all.back().frames); !frames.at_end();)
        frames_.try_emplace(frames.read<uint64_t>());
    }
    read_frames();
    // In this order neighbours share their outer frames, which are then looked up once.
    std::sort(all.begin(), all.end(),
              [](const Stored& a, const Stored& b) { return as_text(a.frames) < as_text(b.frames); });
    std::vector<std::pair<uint64_t, StackId>> path;
    for (const Stored& stored : all) {
      StackId id = StackId::Empty;
      size_t depth = 0;
      for (ByteCursor frames(stored.frames); !frames.at_end(); id = path[depth++].second) {
        const auto hash = frames.read<uint64_t>();
        if (depth < path.size() && path[depth].first == hash) continue;
        path.resize(depth);
        const std::optional<FrameId> frame = frames_[hash];
        path.emplace_back(hash, builder_.intern(id, frame ? *frame : missing_frame()));
      }
      stacks_[stored.hash] = {id, stored.end, true};
    }
  }

  void read_frames() {
    const std::string answer = look_up(kFrames, keys_of(frames_));
    for (ByteCursor in(as_bytes(answer)); !in.at_end();) {
      const auto hash = in.read<uint64_t>();
      const auto text = [&] { return builder_.intern(in.string()); };
      Frame frame{.function = text()};
      const Module module{text(), text()};
      if (module != Module{}) frame.module = builder_.intern(module);
      frame.file = text();
      frame.defined_in = text();
      frame.line = in.read<uint32_t>();
      frame.kind = read_enum(in, FrameKind::Count);
      frame.wait = read_enum(in, WaitKind::Count);
      for (bool* flag : {&frame.inlined, &frame.unnamed, &frame.runtime}) *flag = in.read<uint8_t>() != 0;
      if (frame.function != StringId::Empty) frames_[hash] = builder_.intern(frame);
    }
  }

  FrameId missing_frame() {
    has_gaps_ = true;
    return builder_.intern(Frame{.function = builder_.intern("[missing]")});
  }

  void add_rows() {
    std::vector<uint64_t> totals(builder_.profile().events.size());
    for (const Sum& sum : sums_) {
      const auto series = series_.find(sum.series);
      if (series == series_.end()) fail("slices were deleted while it was being read\ntry again");
      const auto [event, thread] = series->second;
      if (__builtin_add_overflow(totals[index_of(event)], sum.weight, &totals[index_of(event)]))
        fail("the weights add up to more than 64 bits hold\nask for less with --where and --since");
      const Stack& stack = stacks_[sum.stack];
      const StackId id = stack.found ? stack.id : builder_.intern(StackId::Empty, missing_frame());
      builder_.profile().samples.push_back(
          {.weight = sum.weight,
           .thread = thread,
           .stack = id,
           .count = static_cast<uint32_t>(std::min<uint64_t>(sum.count, UINT32_MAX)),
           .event = event,
           .end = stack.end});
    }
  }

  Connection& server_;
  const Address& address_;
  const std::string condition_;
  ProfileBuilder builder_;
  std::vector<Sum> sums_;
  absl::flat_hash_map<uint64_t, Series> series_;
  absl::flat_hash_map<uint64_t, Stack> stacks_;
  absl::flat_hash_map<uint64_t, std::optional<FrameId>> frames_;
  uint32_t first_s_ = UINT32_MAX, last_s_ = 0, end_s_ = 0;  // the first and last start, and the last end
  bool has_gaps_ = false;
};

}  // namespace

Profile read_from(Connection& server, const Address& address, std::vector<std::string>& warnings) {
  try {
    check_schema(server, address);
  } catch (const NoSuchTable&) {
    fail("nothing has been pushed to the database {}\ncheck its name, or run: scorch push --to {}",
         address.database, address.text());
  }
  return SumReader(server, address).run(warnings);
}

Profile read(const Address& address, std::vector<std::string>& warnings) {
  try {
    return read_from(*connect(address, kQueryPatienceS, nullptr), address, warnings);
  } catch (const Error& error) {
    fail("cannot read {}: {}", address.text(), error.what());
  }
}

}  // namespace scorch::store
