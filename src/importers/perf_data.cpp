#include "scorch/importers/perf_data.h"

#include <future>

#include "local_kernel.h"
#include "perf_header.h"
#include "perf_records.h"
#include "scorch/base/byte_cursor.h"
#include "scorch/base/text.h"
#include "scorch/capture/perf_decoder.h"
#include "scorch/profile/profile.h"
#include "time_order.h"

namespace scorch::importers {
namespace {

using capture::EventRole;

capture::EventInfo describe(const PerfEvent& event) {
  const perf_event_attr& attr = event.attr;
  const bool is_time = capture::is_clock(attr) || event.name == "offcpu-time";
  return {event.name, is_time ? Unit::Nanoseconds : Unit::Events, attr.freq ? attr.sample_freq : 0,
          attr.freq ? 0 : attr.sample_period,
          capture::is_clock(attr) ? EventKind::CpuTime
          : is_time               ? EventKind::WaitTime
                                  : EventKind::Other};
}

// Adds to the kernel's records what the header knows, on their way to the sink.
class Recording final : public capture::RecordSink {
 public:
  Recording(const PerfHeader& header, capture::RecordSink& sink)
      : decoder(header.arch), header_(header), sink_(sink), kernel_(header) {
    session_ = {.arch = header.arch,
                .command = header.command,
                .host = header.host,
                .kernel = header.kernel,
                .imported = true};
    for (const PerfEvent& event : header.events) {
      const bool is_dummy = event.attr.type == PERF_TYPE_SOFTWARE && event.attr.config == PERF_COUNT_SW_DUMMY;
      const size_t attr = decoder.add_attr(event.attr, static_cast<uint8_t>(session_.events.size()),
                                           is_dummy ? EventRole::Tracking : EventRole::Samples);
      for (const uint64_t id : event.ids) decoder.add_id(id, attr);
      if (!is_dummy) session_.events.push_back(describe(event));
    }
    if (session_.events.size() > Profile::kMaxEvents)
      fail("it has {} events, and the limit is {}", session_.events.size(), Profile::kMaxEvents);
  }

  void start(uint64_t written_unix_ns) {
    session_.written_unix_ns = written_unix_ns;
    sink_.write(session_);
    sink_.write(capture::Comm{.task = {0, 0}, .name = "swapper"});
  }

  void decode(Bytes record) {
    is_lost_samples_ = header_of(record).type == PERF_RECORD_LOST_SAMPLES;
    try {
      decoder.decode(record, *this);
    } catch (const TruncatedError&) {
      ++malformed;
    }
  }

  void write(const capture::Record& record) override {
    if (const auto* sample = std::get_if<capture::Sample>(&record)) {
      kernel_.add_addresses(sample->kernel_chain);
      // perf gives its off-CPU sums made-up times at the end of the range.
      if (sample->time_ns > INT64_MAX) {
        capture::Sample last = *sample;
        last.time_ns = latest_ns_;
        return sink_.write(last);
      }
      latest_ns_ = std::max(latest_ns_, sample->time_ns);
    } else if (const auto* mapping = std::get_if<capture::Mapping>(&record)) {
      return write_mapping(*mapping);
    } else if (const auto* lost = std::get_if<capture::Lost>(&record)) {
      lost_[is_lost_samples_] += lost->records;
      return;
    }
    sink_.write(record);
  }

  void finish() {
    decoder.finish(*this);
    // Since version 6.1 perf repeats the rings' losses at the end, as lost samples.
    if (const uint64_t lost = std::max(lost_[0], lost_[1])) sink_.write(capture::Lost{lost});
    kernel_.write_symbols(sink_);
    sink_.write(capture::End{latest_ns_});
  }

  capture::PerfDecoder decoder;
  uint64_t malformed = 0;

 private:
  void write_mapping(capture::Mapping mapping) {
    // The kernel's mapping has a symbol's name after its own.
    const bool is_image = mapping.pid == -1 && mapping.path.starts_with('[');
    const std::string_view file =
        is_image ? mapping.path.substr(0, mapping.path.find(']') + 1) : mapping.path;
    if (const auto id = header_.build_ids.find(file);
        id != header_.build_ids.end() && mapping.build_id.empty())
      mapping.build_id = id->second;
    if (mapping.pid == -1) kernel_.add_mapping(mapping);
    mapping.path = file;
    sink_.write(mapping);
  }

  const PerfHeader& header_;
  capture::RecordSink& sink_;
  capture::Session session_;
  LocalKernel kernel_;
  uint64_t latest_ns_ = 0;
  uint64_t lost_[2] = {};  // by is_lost_samples_
  bool is_lost_samples_ = false;
};

struct Source {
  RecordStream stream;
  uint64_t time_ns = 0;  // of the last record read
};

// A batch with what is slow to get done: its pages touched, its records decompressed, their times found.
struct TimedBatch {
  RecordBatch batch;
  std::vector<uint64_t> times_ns;
  size_t bytes_left = 0, bytes_held = 0;
  bool is_last = false;
};

// With several files, it reads from the one that is furthest behind.
TimedBatch next_batch(std::vector<Source>& sources, const capture::PerfDecoder& decoder,
                      bool all_records_timed) {
  Source& source = *std::min_element(sources.begin(), sources.end(), [](const Source& a, const Source& b) {
    return std::pair(a.stream.at_end(), a.time_ns) < std::pair(b.stream.at_end(), b.time_ns);
  });
  TimedBatch next{source.stream.next()};
  next.times_ns.reserve(next.batch.records.size());
  for (const Bytes record : next.batch.records) {
    try {
      const uint64_t time = header_of(record).type < kAttrRecord ? decoder.time_of(record) : 0;
      if (time != 0) source.time_ns = time;
      // perf's own account of what was already running has time 0. An old kernel's records keep their place.
      next.times_ns.push_back(all_records_timed ? time : source.time_ns);
    } catch (const TruncatedError&) {
      next.times_ns.push_back(source.time_ns);
    }
  }
  next.is_last = true;
  for (const Source& each : sources) {
    next.bytes_left += each.stream.bytes_left();
    next.bytes_held += each.stream.bytes_held();
    next.is_last = next.is_last && each.stream.at_end();
  }
  return next;
}

// Returns how many bytes were left over.
size_t replay(const PerfDataInput& input, const PerfHeader& header, Recording& recording) {
  constexpr size_t kMaxHeldBytes = size_t{512} << 20, kMaxHeldCompressedRecords = size_t{2} << 20;
  std::vector<Source> sources;
  size_t total_bytes = header.data.size();
  sources.push_back({RecordStream(header.data)});
  for (const Bytes file : input.thread_files) {
    sources.push_back({RecordStream(file)});
    total_bytes += file.size();
  }
  const bool all_records_timed = header.events.front().attr.sample_id_all;
  const auto read_next = [&] { return next_batch(sources, recording.decoder, all_records_timed); };

  TimeOrder order([&](Bytes record) { recording.decode(record); });
  for (TimedBatch current = read_next();;) {
    std::future<TimedBatch> next;
    if (!current.is_last) next = std::async(std::launch::async | std::launch::deferred, read_next);
    for (size_t i = 0; i < current.times_ns.size(); ++i) {
      const Bytes record = current.batch.records[i];
      const uint32_t type = header_of(record).type;
      if (type < kAttrRecord)
        order.add(current.times_ns[i], record, current.batch.storage);
      else if (type == kFinishedRoundRecord && sources.size() == 1)
        order.end_round();
    }
    if (current.bytes_held > kMaxHeldBytes ||
        (current.bytes_held > 0 && order.size() > kMaxHeldCompressedRecords))
      order.release_half();
    if (current.is_last) {
      order.release_all();
      return current.bytes_left;
    }
    if (input.progress)
      input.progress(1 - static_cast<double>(current.bytes_left) / static_cast<double>(total_bytes));
    current = next.get();
  }
}

}  // namespace

bool is_perf_data(Bytes start) {
  const std::string_view magic = as_text(start.first(std::min<size_t>(start.size(), 8)));
  return magic == "PERFILE2" || magic == "2ELIFREP" || magic == "PERFFILE";
}

bool has_stack_copies(Bytes file) {
  return std::ranges::any_of(read_perf_header(file).events, [](const PerfEvent& event) {
    return (event.attr.sample_type & PERF_SAMPLE_STACK_USER) != 0;
  });
}

std::vector<std::string> read_perf_data(const PerfDataInput& input, capture::RecordSink& sink) {
  const PerfHeader header = read_perf_header(input.file);
  Recording recording(header, sink);
  recording.start(input.modified_ns);
  const size_t bytes_left = replay(input, header, recording);
  recording.finish();

  std::vector<std::string> warnings;
  if (header.is_cut || (bytes_left > 0 && bytes_left <= UINT16_MAX))
    warnings.emplace_back("this perf.data is cut short; it is read as far as it goes");
  else if (bytes_left > 0)
    warnings.push_back(
        formatted("this perf.data is damaged; its last {} could not be read", size_text(bytes_left)));
  if (const uint64_t skipped = recording.malformed + recording.decoder.unknown_samples())
    warnings.push_back(
        formatted("skipped records that are malformed or of no known event: {}", grouped_digits(skipped)));
  return warnings;
}

}  // namespace scorch::importers
