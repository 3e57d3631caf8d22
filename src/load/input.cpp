#include "input.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <thread>
#include <vector>

#include "decoders.h"
#include "scorch/base/clock.h"
#include "scorch/base/error.h"
#include "scorch/base/files.h"
#include "scorch/base/paths.h"

namespace scorch {

class Input::File final : public ByteSource {
 public:
  File(const std::string& path, void (*progress)(double))
      : fd(path == "-" ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                       : ::open(path.c_str(), O_RDONLY | O_CLOEXEC)),
        progress_(progress) {
    if (!fd || ::fstat(fd.get(), &status) != 0) throw Error(errno_text(errno));
    is_whole_file = S_ISREG(status.st_mode) && status.st_size > 0 && ::lseek(fd.get(), 0, SEEK_CUR) == 0;
  }

  size_t read(std::span<std::byte> into) override {
    size_t size = 0;
    while (size < into.size() && !at_end_) {
      const ssize_t got = ::read(fd.get(), &into[size], into.size() - size);
      if (got < 0 && errno != EINTR) throw Error(errno_text(errno));
      if (got > 0) size += static_cast<size_t>(got);
      at_end_ = got == 0;
    }
    position += size;
    if (progress_ != nullptr && is_whole_file && std::this_thread::get_id() == owner_)
      progress_(std::min(1.0, static_cast<double>(position) / static_cast<double>(status.st_size)));
    return size;
  }

  UniqueFd fd;
  struct stat status {};
  bool is_whole_file = false;
  uint64_t position = 0;

 private:
  void (*progress_)(double);
  const std::thread::id owner_ = std::this_thread::get_id();
  bool at_end_ = false;
};

class Input::Lookahead final : public ByteSource {
 public:
  explicit Lookahead(std::unique_ptr<ByteSource> inner) : inner_(std::move(inner)) {}

  Bytes peek(size_t size) {
    if (const size_t held = ahead_.size(); held < size) {
      ahead_.resize(size);
      ahead_.resize(held + inner_->read(std::span{ahead_}.subspan(held)));
      unread_ = MemorySource(ahead_);
    }
    return ahead_;
  }

  size_t read(std::span<std::byte> into) override {
    const size_t size = unread_.read(into);
    return size == into.size() ? size : size + inner_->read(into.subspan(size));
  }

  bool is_cut() const override { return inner_->is_cut(); }

 private:
  std::unique_ptr<ByteSource> inner_;
  std::vector<std::byte> ahead_;
  MemorySource unread_{Bytes{}};
};

Input::Input(const std::string& path, void (*progress)(double)) {
  auto file = std::make_unique<File>(path, progress);
  file_ = file.get();
  content_ = std::make_unique<Lookahead>(std::move(file));
  constexpr size_t kMagicBytes = 4;
  for (const auto choose : {decompressor_for, transcoder_for}) {
    if (auto decoder = choose(content_->peek(kMagicBytes))) {
      content_ = std::make_unique<Lookahead>(decoded(std::move(content_), std::move(decoder)));
      is_plain_ = false;
    }
  }
}

Input::~Input() = default;

Bytes Input::peek(size_t size) { return content_->peek(size); }
size_t Input::read(std::span<std::byte> into) { return content_->read(into); }
bool Input::is_cut() const { return content_->is_cut(); }
uint64_t Input::modified_ns() const { return file_->is_whole_file ? to_ns(file_->status.st_mtim) : 0; }

uint64_t Input::stored_bytes() const { return file_->position; }

MappedFile Input::map() {
  if (is_plain_ && file_->is_whole_file) {
    file_->position = static_cast<uint64_t>(file_->status.st_size);
    return {file_->fd.get(), "it"};
  }
  const UniqueFd copy = open_nameless_file();
  std::vector<std::byte> buffer(size_t{1} << 18);
  while (const size_t size = read(buffer))
    if (!write_all(copy.get(), as_text(std::span{buffer}.first(size))))
      fail("cannot keep a copy in {}: {}\nset TMPDIR to another folder", temporary_folder(),
           errno_text(errno));
  return {copy.get(), "its copy"};
}

}  // namespace scorch
