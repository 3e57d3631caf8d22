#include "decoders.h"

#include <iconv.h>
#include <zstd.h>
#include <zstd_errors.h>
#define ZLIB_CONST
#include <zlib.h>

#include <vector>

#include "scorch/base/error.h"
#include "scorch/base/expansion.h"

namespace scorch {
namespace {

class GzipDecoder final : public Decoder {
 public:
  GzipDecoder() {
    constexpr int kGzipWrapper = 16;
    if (inflateInit2(&stream_, MAX_WBITS + kGzipWrapper) != Z_OK) throw std::bad_alloc();
  }
  ~GzipDecoder() override { inflateEnd(&stream_); }

  void step(Bytes& in, std::span<std::byte>& out) override {
    // Tape blocks and some uploaders pad a file with zeros.
    while (between_members_ && !in.empty() && in.front() == std::byte{0}) in = in.subspan(1);
    if (between_members_ && in.empty()) return;
    stream_.next_in = reinterpret_cast<const Bytef*>(in.data());
    stream_.avail_in = static_cast<uInt>(in.size());
    stream_.next_out = reinterpret_cast<Bytef*>(out.data());
    stream_.avail_out = static_cast<uInt>(out.size());
    const int status = inflate(&stream_, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR)
      fail("the gzip data is damaged: {}", stream_.msg != nullptr ? stream_.msg : zError(status));
    in = in.last(stream_.avail_in);
    out = out.last(stream_.avail_out);
    between_members_ = status == Z_STREAM_END;
    if (between_members_) inflateReset(&stream_);
  }
  bool is_at_boundary() const override { return between_members_; }

 private:
  z_stream stream_{};
  bool between_members_ = true;
};

class ZstdDecoder final : public Decoder {
 public:
  void step(Bytes& in, std::span<std::byte>& out) override {
    if (between_frames_ && in.empty()) return;
    ZSTD_inBuffer source{in.data(), in.size(), 0};
    ZSTD_outBuffer target{out.data(), out.size(), 0};
    const size_t status = ZSTD_decompressStream(context_.get(), &target, &source);
    if (ZSTD_getErrorCode(status) == ZSTD_error_frameParameter_windowTooLarge)
      fail("its zstd window is over the limit of 128 MB\ndecompress it first, with: zstd -d --long=31");
    if (ZSTD_isError(status)) fail("the zstd data cannot be read: {}", ZSTD_getErrorName(status));
    in = in.subspan(source.pos);
    out = out.subspan(target.pos);
    between_frames_ = status == 0;
  }
  bool is_at_boundary() const override { return between_frames_; }

 private:
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  bool between_frames_ = true;
};

class Utf16Decoder final : public Decoder {
 public:
  Utf16Decoder() {
    if (reinterpret_cast<intptr_t>(converter_) == -1) fail_errno("cannot convert UTF-16 text");
  }
  ~Utf16Decoder() override { iconv_close(converter_); }

  void step(Bytes& in, std::span<std::byte>& out) override {
    char* source = const_cast<char*>(as_text(in).data());
    char* target = reinterpret_cast<char*>(out.data());
    size_t in_left = in.size(), out_left = out.size();
    if (iconv(converter_, &source, &in_left, &target, &out_left) == SIZE_MAX && errno == EILSEQ)
      fail("the UTF-16 text is damaged");
    in = in.last(in_left);
    out = out.last(out_left);
  }
  bool is_at_boundary() const override { return true; }

 private:
  iconv_t converter_ = iconv_open("UTF-8", "UTF-16");
};

class DecodedSource final : public ByteSource {
 public:
  DecodedSource(std::unique_ptr<ByteSource> source, std::unique_ptr<Decoder> decoder)
      : source_(std::move(source)), decoder_(std::move(decoder)) {}

  size_t read(std::span<std::byte> into) override {
    size_t size = ready_.read(into);
    while (size < into.size() && decode_more()) size += ready_.read(into.subspan(size));
    return size;
  }

  bool is_cut() const override {
    return source_->is_cut() || !pending_.empty() || !decoder_->is_at_boundary();
  }

 private:
  static constexpr size_t kBufferBytes = size_t{128} << 10;

  bool decode_more() {
    while (true) {
      const size_t pending_before = pending_.size();
      std::span<std::byte> room = output_;
      decoder_->step(pending_, room);
      consumed_ += pending_before - pending_.size();
      if (const size_t size = output_.size() - room.size(); size > 0) {
        produced_ += size;
        check_expansion(consumed_, produced_, "decompress it first");
        ready_ = MemorySource(std::span{output_}.first(size));
        return true;
      }
      if (pending_.size() == pending_before && !refill()) return false;
    }
  }

  bool refill() {
    const size_t kept = pending_.size();
    if (kept > 0) std::memmove(input_.data(), pending_.data(), kept);
    const size_t added = source_->read(std::span{input_}.subspan(kept));
    pending_ = std::span{input_}.first(kept + added);
    return added > 0;
  }

  std::unique_ptr<ByteSource> source_;
  std::unique_ptr<Decoder> decoder_;
  std::vector<std::byte> input_{kBufferBytes}, output_{kBufferBytes};
  Bytes pending_{input_.data(), size_t{0}};
  MemorySource ready_{Bytes{}};
  uint64_t consumed_ = 0, produced_ = 0;
};

}  // namespace

std::unique_ptr<Decoder> decompressor_for(Bytes start) {
  const std::string_view magic = as_text(start);
  if (magic.starts_with("\x1F\x8B")) return std::make_unique<GzipDecoder>();
  // pzstd starts with a skippable frame.
  if (magic.starts_with("\x28\xB5\x2F\xFD") || magic.starts_with("\x50\x2A\x4D\x18"))
    return std::make_unique<ZstdDecoder>();
  return nullptr;
}

std::unique_ptr<Decoder> transcoder_for(Bytes start) {
  const std::string_view magic = as_text(start);
  if (magic.starts_with("\xFF\xFE") || magic.starts_with("\xFE\xFF")) return std::make_unique<Utf16Decoder>();
  return nullptr;
}

std::unique_ptr<ByteSource> decoded(std::unique_ptr<ByteSource> source, std::unique_ptr<Decoder> decoder) {
  return std::make_unique<DecodedSource>(std::move(source), std::move(decoder));
}

}  // namespace scorch
