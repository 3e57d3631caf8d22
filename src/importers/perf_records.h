#pragma once

// The records of a perf.data file, as bytes.

#include <linux/perf_event.h>

#include <memory>
#include <optional>
#include <vector>

#include "scorch/base/bytes.h"

namespace scorch::importers {

// Types that perf itself adds to the kernel's.
enum ToolRecord : uint32_t {
  kAttrRecord = 64,
  kEventTypeRecord = 65,
  kTracingDataRecord = 66,
  kBuildIdRecord = 67,
  kFinishedRoundRecord = 68,
  kAuxtraceRecord = 71,
  kEventUpdateRecord = 78,
  kFeatureRecord = 80,
  kCompressedRecord = 81,
  kCompressed2Record = 83,
};

// `record` is at least as long as a header.
inline perf_event_header header_of(Bytes record) {
  perf_event_header header;
  std::memcpy(&header, record.data(), sizeof header);
  return header;
}

// Removes the first record, and any payload that trails it, from `data`. Empty if there is no whole one.
std::optional<Bytes> take_record(Bytes& data);

struct RecordBatch {
  std::vector<Bytes> records;
  std::shared_ptr<const std::byte> storage;  // of those that were compressed; the others are in the file
};

// Reads a data section in file order, with compressed records opened. The section is borrowed.
class RecordStream {
 public:
  explicit RecordStream(Bytes section);
  RecordStream(RecordStream&&) noexcept;
  ~RecordStream();

  bool at_end() const { return at_end_; }
  // A few megabytes' worth; it may be empty. Throws Error.
  RecordBatch next();

  // Of the section. Some are left at the end when it is cut or damaged.
  size_t bytes_left() const { return rest_.size(); }
  // The storage of its batches that is still held.
  size_t bytes_held() const;

 private:
  class Inflater;

  Bytes rest_;
  std::unique_ptr<Inflater> inflater_;
  bool at_end_ = false;
};

}  // namespace scorch::importers
