#include "scorch/capture/reader.h"

#include <zstd.h>
#include <zstd_errors.h>

#include <deque>
#include <future>

#include "file_format.h"
#include "frame_codec.h"
#include "scorch/base/expansion.h"
#include "scorch/base/parallel.h"
#include "version1.h"

namespace scorch::capture {
namespace {

// One frame on its way from the file to records. Its memory is reused, and costs only what is touched.
class FrameSlot {
 public:
  // False if the file ends before the frame does.
  bool read(ByteSource& source, uint64_t& position) {
    offset = position;
    uint32_t size = 0;
    if (source.read(std::as_writable_bytes(std::span{&size, 1})) < sizeof size) return false;
    packed_size_ = std::min<size_t>(size, packed_.bytes().size());
    position += sizeof size + size;
    return source.read(packed_.bytes().first(packed_size_)) == packed_size_;
  }

  // Empty if the frame is damaged. Throws Error if it is too large.
  std::optional<Bytes> decompress() {
    const std::span<std::byte> out = plain_.bytes();
    const size_t size =
        ZSTD_decompressDCtx(context_.get(), out.data(), out.size(), packed_.bytes().data(), packed_size_);
    // The library's "unknown" is a huge value too.
    if (ZSTD_getErrorCode(size) == ZSTD_error_dstSize_tooSmall &&
        ZSTD_getFrameContentSize(packed_.bytes().data(), packed_size_) > out.size())
      fail("the capture's frame at offset {} is over the limit of {} MB", offset, kMaxFrameBytes >> 20);
    if (ZSTD_isError(size) || size == 0) return std::nullopt;
    return out.first(size);
  }

  uint64_t offset = 0;

 private:
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  MappedRegion packed_ = MappedRegion::anonymous(ZSTD_COMPRESSBOUND(kMaxFrameBytes));
  MappedRegion plain_ = MappedRegion::for_bulk_data(kMaxFrameBytes);
  size_t packed_size_ = 0;
};

// Holds the file to the promises that a sink relies on.
class CheckedSink final : public RecordSink {
 public:
  explicit CheckedSink(RecordSink& next) : next_(next) {}

  void write(const Record& record) override {
    const auto* session = std::get_if<Session>(&record);
    if ((session != nullptr) == started) fail("the session record is out of place");
    if (session != nullptr) event_count_ = session->events.size();
    if (event_count_ > UINT8_MAX + 1)
      fail("it has {} events, and the limit is {}", event_count_, UINT8_MAX + 1);
    if (const auto* sample = std::get_if<Sample>(&record); sample && sample->event >= event_count_)
      fail("a sample belongs to no event");
    started = true;
    ended = ended || std::holds_alternative<End>(record);
    next_.write(record);
  }

  bool started = false;
  bool ended = false;

 private:
  RecordSink& next_;
  size_t event_count_ = 0;
};

constexpr size_t kHeaderBytes = kCaptureMagic.size() + sizeof kCaptureVersion;

uint32_t read_version(ByteSource& source) {
  std::array<std::byte, kHeaderBytes> header{};
  if (source.read(header) < header.size()) fail("the capture is cut short inside its header");
  if (!is_capture(header)) fail("this is not a capture");
  const auto version = ByteCursor(header, kCaptureMagic.size()).read<uint32_t>();
  if (version == 0 || version > kCaptureVersion)
    fail(
        "the capture has format version {}, and this scorch reads up to version {}\nopen it with a newer "
        "scorch",
        version, kCaptureVersion);
  return version;
}

}  // namespace

bool is_capture(Bytes start) { return as_text(start).starts_with(kCaptureMagic); }

std::optional<std::string> read_capture(ByteSource& source, RecordSink& sink) {
  const uint32_t version = read_version(source);
  uint64_t position = kHeaderBytes;
  CheckedSink checked(sink);
  Version1Upgrader upgrader(checked);
  // Frames are decompressed side by side, ahead of the one being decoded.
  constexpr size_t kMostFramesAhead = 4;
  std::vector<FrameSlot> slots(std::min(worker_count(), kMostFramesAhead) + 1);
  std::deque<std::future<std::optional<Bytes>>> frames;
  std::optional<uint64_t> damage;
  uint64_t content_bytes = 0;
  bool more = true;
  for (size_t turn = 0;; ++turn) {
    while (more && frames.size() < slots.size()) {
      FrameSlot& slot = slots[(turn + frames.size()) % slots.size()];
      const auto policy = frames.empty() ? std::launch::deferred : std::launch::async | std::launch::deferred;
      more = slot.read(source, position);
      if (more) frames.push_back(std::async(policy, [&slot] { return slot.decompress(); }));
    }
    if (frames.empty()) break;
    const std::optional<Bytes> frame = frames.front().get();
    frames.pop_front();
    const uint64_t offset = slots[turn % slots.size()].offset;
    if (!frame) {
      // Going on would name samples without the mappings that the frame held.
      damage = offset;
      break;
    }
    check_expansion(position, content_bytes += frame->size());
    try {
      if (version == 1)
        FrameCodec().decode_version1(*frame, upgrader);
      else
        FrameCodec().decode(*frame, checked);
    } catch (const Error& error) {
      fail("in the capture's frame at offset {}, {}", offset, error.what());
    }
  }
  if (!checked.started) fail("the capture is {} before its first record", damage ? "damaged" : "cut short");
  if (damage)
    return formatted("the capture is damaged at offset {}; only what comes before is shown", *damage);
  if (!checked.ended) return "the capture is cut short; it is shown up to its last whole frame";
  return std::nullopt;
}

}  // namespace scorch::capture
