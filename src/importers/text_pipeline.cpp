#include "text_pipeline.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "scorch/base/clock.h"
#include "scorch/base/error.h"
#include "scorch/base/mapped_file.h"
#include "scorch/base/parallel.h"
#include "scorch/base/text.h"

namespace scorch::importers {
namespace {

// Small enough to stay in a core's own cache from reading to parsing.
constexpr size_t kChunkBytes = size_t{256} << 10;
// Reading and committing are serial, and each parser has caches of its own to fill.
constexpr size_t kMaxParsers = 8;

// A turn comes within about the time that it takes to wake a sleeping core, at least in a virtual machine.
template <class Condition>
bool spin_until(Condition is_met) {
  constexpr uint64_t kPatienceNs = 300'000;
  for (const uint64_t start_ns = now_ns(); !is_met(); std::this_thread::yield()) {
    if (now_ns() - start_ns > kPatienceNs) return false;
  }
  return true;
}

std::string_view without_nuls(std::span<char> text) {
  const std::string_view whole(text.data(), text.size());
  if (whole.find('\0') == whole.npos) return whole;
  return {text.data(), std::remove(text.data(), text.data() + text.size(), '\0')};
}

class Chunker {
 public:
  static constexpr size_t kBufferBytes = kMaxLineBytes + 2 * kChunkBytes;

  explicit Chunker(ByteSource& source) : source_(source) {}

  bool at_end() const { return at_end_; }

  std::span<char> next(std::span<std::byte> buffer) {
    char* const text = reinterpret_cast<char*>(buffer.data());
    size_t size = partial_line_.copy(text, partial_line_.size());
    size_t whole = 0;
    while (whole == 0 && !at_end_) {
      if (size > kMaxLineBytes) fail("a line is longer than the limit of {} MB", kMaxLineBytes >> 20);
      const std::string_view fresh(text + size, source_.read(buffer.subspan(size, kChunkBytes)));
      if (is_first_ && size == 0)
        lines_end_in_cr_ = fresh.find('\n') == fresh.npos && fresh.find('\r') != fresh.npos;
      if (lines_end_in_cr_) std::replace(text + size, text + size + fresh.size(), '\r', '\n');
      if (const size_t last = fresh.rfind('\n'); last != fresh.npos) whole = size + last + 1;
      size += fresh.size();
      at_end_ = fresh.size() < kChunkBytes;
    }
    // Half a line may still parse, with half its weight.
    if (at_end_ && !source_.is_cut()) whole = size;
    partial_line_.assign(text + whole, size - whole);
    const bool may_have_mark = std::exchange(is_first_, false);
    return std::span{text, whole}.last(may_have_mark ? without_byte_order_mark({text, whole}).size() : whole);
  }

 private:
  ByteSource& source_;
  std::string partial_line_;
  bool is_first_ = true, at_end_ = false, lines_end_in_cr_ = false;
};

class Pipeline {
 public:
  explicit Pipeline(ByteSource& source) : chunker_(source) {}

  void work(ChunkParser& parser) {
    const MappedRegion buffer = MappedRegion::anonymous(Chunker::kBufferBytes);
    while (true) {
      std::unique_lock reading(read_mutex_, std::defer_lock);
      if (!spin_until([&] { return reading.try_lock(); })) reading.lock();
      if (chunker_.at_end()) return;
      const uint64_t turn = chunks_read_++;
      const std::span<char> text = chunker_.next(buffer.bytes());
      reading.unlock();

      const size_t lines = parser.parse(without_nuls(text));

      spin_until([&] { return chunks_committed_ == turn; });
      std::unique_lock committing(commit_mutex_);
      turn_changed_.wait(committing, [&] { return chunks_committed_ == turn || abandoned_; });
      if (abandoned_) return;
      parser.commit(next_line_);
      next_line_ += lines;
      ++chunks_committed_;
      committing.unlock();
      turn_changed_.notify_all();
    }
  }

  void abandon() {
    const std::lock_guard committing(commit_mutex_);
    abandoned_ = true;
    turn_changed_.notify_all();
  }

 private:
  std::mutex read_mutex_;
  Chunker chunker_;
  uint64_t chunks_read_ = 0;

  std::mutex commit_mutex_;
  std::condition_variable turn_changed_;
  std::atomic<uint64_t> chunks_committed_ = 0;
  uint64_t next_line_ = 1;
  bool abandoned_ = false;
};

}  // namespace

void parse_in_chunks(ByteSource& source, const std::function<std::unique_ptr<ChunkParser>()>& make_parser) {
  Pipeline pipeline(source);
  parallel_for(std::min(worker_count(), kMaxParsers), [&](size_t) {
    try {
      pipeline.work(*make_parser());
    } catch (...) {
      pipeline.abandon();
      throw;
    }
  });
}

std::optional<std::string> without_copying_marks(std::string_view line) {
  if (line.find('\xC2') == line.npos && line.find('\x1B') == line.npos) return std::nullopt;
  std::string plain;
  for (std::string_view rest = line; !rest.empty();) {
    if (rest.starts_with("\xC2\xA0")) {
      plain += ' ';
      rest.remove_prefix(2);
    } else if (rest.starts_with("\x1B[")) {
      rest.remove_prefix(std::min(rest.find_first_not_of("0123456789;", 2), rest.size() - 1) + 1);
    } else {
      plain += rest.front();
      rest.remove_prefix(1);
    }
  }
  return plain.size() < line.size() ? std::optional(std::move(plain)) : std::nullopt;
}

void UnreadLines::add(uint64_t number, std::string_view text) {
  constexpr size_t kShownBytes = 100;
  ++count_;
  if (number >= first_number_) return;
  first_number_ = number;
  text = trim(text);
  first_text_ = printable(text.substr(0, kShownBytes)) + (text.size() > kShownBytes ? "..." : "");
}

void UnreadLines::report(uint64_t lines_read, std::string_view kind,
                         std::vector<std::string>& warnings) const {
  if (count_ == 0) return;
  const std::string first = formatted("line {}: {}", first_number_, first_text_);
  if (count_ - remarks_ > lines_read || lines_read == 0)
    fail("most lines are not {}; the first is {}", kind, first);
  if (count_ == 1)
    warnings.push_back(formatted("skipped 1 line that is not {}, {}", kind, first));
  else
    warnings.push_back(
        formatted("skipped {} lines that are not {}; the first is {}", grouped_digits(count_), kind, first));
}

}  // namespace scorch::importers
