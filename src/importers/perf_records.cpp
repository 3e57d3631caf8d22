#include "perf_records.h"

#include <zstd.h>

#include <mutex>

#include "scorch/base/byte_cursor.h"
#include "scorch/base/expansion.h"
#include "scorch/base/mapped_file.h"

namespace scorch::importers {
namespace {

constexpr size_t kBatchFileBytes = size_t{16} << 20;
constexpr size_t kBatchRecords = 1 << 14;
constexpr size_t kBlockBytes = size_t{4} << 20;

// Fresh pages cost more to fault in than to fill, so blocks go round.
class BlockPool : public std::enable_shared_from_this<BlockPool> {
 public:
  std::shared_ptr<std::byte> take() {
    const std::lock_guard lock(mutex_);
    if (free_.empty())
      free_.push_back(all_.emplace_back(MappedRegion::anonymous(kBlockBytes)).bytes().data());
    std::byte* const block = free_.back();
    free_.pop_back();
    return {block, [pool = shared_from_this()](std::byte* used) {
              const std::lock_guard returning(pool->mutex_);
              pool->free_.push_back(used);
            }};
  }

  size_t bytes_taken() {
    const std::lock_guard lock(mutex_);
    return (all_.size() - free_.size()) * kBlockBytes;
  }

 private:
  std::mutex mutex_;
  std::vector<MappedRegion> all_;
  std::vector<std::byte*> free_;
};

Bytes compressed_payload(Bytes record) {
  ByteCursor in(record, sizeof(perf_event_header));
  return header_of(record).type == kCompressedRecord ? in.rest() : in.take(in.read<uint64_t>());
}

}  // namespace

std::optional<Bytes> take_record(Bytes& data) {
  if (data.size() < sizeof(perf_event_header)) return std::nullopt;
  const perf_event_header header = header_of(data);
  if (header.size < sizeof header || header.size > data.size()) return std::nullopt;
  const Bytes record = data.first(header.size);
  uint64_t payload = 0;
  if (ByteCursor in(record, sizeof header);
      header.type == kTracingDataRecord && in.remaining() >= sizeof(uint32_t))
    payload = in.read<uint32_t>();
  else if (header.type == kAuxtraceRecord && in.remaining() >= sizeof(uint64_t))
    payload = in.read<uint64_t>();
  if (payload > data.size() - record.size()) return std::nullopt;
  data = data.subspan(record.size() + payload);
  return record;
}

// All the compressed records of a section are one zstd stream, and inner records straddle them.
class RecordStream::Inflater {
 public:
  void feed(Bytes payload) {
    input_ = {payload.data(), payload.size(), 0};
    has_more_ = true;
  }

  // Adds the records of what was fed. False if the batch filled up first.
  bool drain(RecordBatch& batch) {
    while (has_more_) {
      if (!batch.storage) start_block(batch);
      ZSTD_outBuffer output{block_.get(), kBlockBytes, used_};
      const size_t before = input_.pos;
      const size_t status = ZSTD_decompressStream(context_.get(), &output, &input_);
      if (ZSTD_isError(status)) fail("its compressed records are damaged: {}", ZSTD_getErrorName(status));
      const size_t produced = output.pos - std::exchange(used_, output.pos);
      check_expansion(consumed_ += input_.pos - before, produced_ += produced);
      partial_ = {partial_.data(), partial_.size() + produced};
      for (; const auto record = take_record(partial_); ++records_) batch.records.push_back(*record);
      check_record_density(consumed_, records_);
      if (partial_.size() > UINT16_MAX) fail("its compressed records are damaged");
      if (used_ == kBlockBytes) return false;
      has_more_ = input_.pos < input_.size;
    }
    return true;
  }

  size_t bytes_held() const { return pool_->bytes_taken(); }

 private:
  void start_block(RecordBatch& batch) {
    std::shared_ptr<std::byte> block = pool_->take();
    std::copy(partial_.begin(), partial_.end(), block.get());
    used_ = partial_.size();
    partial_ = {block.get(), used_};
    batch.storage = block_ = std::move(block);
  }

  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  std::shared_ptr<BlockPool> pool_ = std::make_shared<BlockPool>();
  std::shared_ptr<std::byte> block_;
  size_t used_ = 0;
  Bytes partial_;  // the start of a record, at the end of what block_ holds
  ZSTD_inBuffer input_{};
  bool has_more_ = false;
  uint64_t consumed_ = 0, produced_ = 0, records_ = 0;
};

RecordStream::RecordStream(Bytes section) : rest_(section) {}
RecordStream::RecordStream(RecordStream&&) noexcept = default;
RecordStream::~RecordStream() = default;

size_t RecordStream::bytes_held() const { return inflater_ ? inflater_->bytes_held() : 0; }

RecordBatch RecordStream::next() {
  RecordBatch batch;
  const size_t before = rest_.size();
  while (!inflater_ || inflater_->drain(batch)) {
    if (!batch.storage && (before - rest_.size() >= kBatchFileBytes || batch.records.size() >= kBatchRecords))
      break;
    const std::optional<Bytes> record = take_record(rest_);
    at_end_ = !record;
    if (at_end_) break;
    if (const uint32_t type = header_of(*record).type;
        type == kCompressedRecord || type == kCompressed2Record) {
      if (!inflater_) inflater_ = std::make_unique<Inflater>();
      inflater_->feed(compressed_payload(*record));
    } else {
      batch.records.push_back(*record);
    }
  }
  return batch;
}

}  // namespace scorch::importers
