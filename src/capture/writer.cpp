#include "scorch/capture/writer.h"

#include <sys/resource.h>
#include <zstd.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "file_format.h"
#include "frame_codec.h"
#include "scorch/base/files.h"
#include "scorch/base/signal_free_thread.h"

namespace scorch::capture {
namespace {

// Under a second, so that a record is in the file within one even after compression.
constexpr std::chrono::milliseconds kFlushInterval{800};
constexpr size_t kMaxQueuedFrames = 16;
constexpr int kCompressionLevel = 1;

}  // namespace

class CaptureWriter::State {
 public:
  State(int fd, std::string name) : fd_(fd), name_(std::move(name)) {
    std::string header(kCaptureMagic);
    append_value(header, kCaptureVersion);
    store(header);
    ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_compressionLevel, kCompressionLevel);
    ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_checksumFlag, 1);
    thread_ = signal_free_thread([this] { store_frames(); });
  }

  void write(const Record& record) {
    std::unique_lock lock(mutex_);
    if (failed || finishing_) return;
    codec_.encode(record, open_frame_);
    if (open_frame_.size() < kFrameBytes && codec_.history_bytes() < kHistoryBytes) return;
    close_frame();
    changed_.notify_all();
    changed_.wait(lock, [this] { return queue_.size() < kMaxQueuedFrames || failed; });
  }

  void stop() {
    if (!thread_.joinable()) return;
    {
      const std::lock_guard lock(mutex_);
      finishing_ = true;
    }
    changed_.notify_all();
    thread_.join();
  }

  std::atomic<bool> failed = false;
  std::atomic<uint64_t> bytes_stored = 0;
  std::string failure;  // read only once the thread has ended

 private:
  void close_frame() {
    if (open_frame_.empty()) return;
    queue_.push_back(std::exchange(open_frame_, std::move(spare_)));
    open_frame_.clear();
    codec_ = {};
  }

  void store_frames() {
    // Where that is allowed, this thread alone: a busy machine must not starve it while it fills the queue.
    ::setpriority(PRIO_PROCESS, 0, PRIO_MIN / 2);
    std::unique_lock lock(mutex_);
    while (!failed) {
      changed_.wait_for(lock, kFlushInterval, [this] { return !queue_.empty() || finishing_; });
      if (queue_.empty()) close_frame();
      if (queue_.empty()) {
        if (finishing_) return;
        continue;
      }
      std::string frame = std::move(queue_.front());
      queue_.pop_front();
      lock.unlock();
      try {
        store(compress(frame));
      } catch (const std::exception& error) {
        failure = error.what();
      }
      lock.lock();
      spare_ = std::move(frame);  // its pages are already faulted in
      failed = !failure.empty();
      changed_.notify_all();
    }
  }

  std::string_view compress(std::string_view frame) {
    constexpr size_t kPrefix = sizeof(uint32_t);
    const size_t bound = ZSTD_compressBound(frame.size());
    if (packed_.bytes().size() < kPrefix + bound) packed_ = MappedRegion::anonymous(kPrefix + 2 * bound);
    std::byte* const out = packed_.bytes().data();
    const size_t size = ZSTD_compress2(compressor_.get(), out + kPrefix, bound, frame.data(), frame.size());
    if (ZSTD_isError(size)) fail("cannot compress {}: {}", name_, ZSTD_getErrorName(size));
    const auto stored_size = static_cast<uint32_t>(size);
    std::memcpy(out, &stored_size, kPrefix);
    return as_text({out, kPrefix + size});
  }

  void store(std::string_view bytes) {
    if (!write_all(fd_, bytes)) fail_errno("cannot write {}", name_);
    bytes_stored += bytes.size();
  }

  const int fd_;
  const std::string name_;
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> compressor_{ZSTD_createCCtx(), ZSTD_freeCCtx};
  MappedRegion packed_;

  std::mutex mutex_;  // guards what follows
  std::condition_variable changed_;
  FrameCodec codec_;
  std::string open_frame_, spare_;
  std::deque<std::string> queue_;
  bool finishing_ = false;

  std::thread thread_;
};

CaptureWriter::CaptureWriter(int fd, std::string name)
    : state_(std::make_unique<State>(fd, std::move(name))) {}
CaptureWriter::~CaptureWriter() { state_->stop(); }

void CaptureWriter::write(const Record& record) { state_->write(record); }
bool CaptureWriter::failed() const { return state_->failed; }
uint64_t CaptureWriter::bytes_stored() const { return state_->bytes_stored; }

void CaptureWriter::finish() {
  state_->stop();
  if (state_->failed) throw Error(state_->failure);
}

}  // namespace scorch::capture
