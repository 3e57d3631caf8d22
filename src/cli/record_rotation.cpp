#include "record_rotation.h"

#include <malloc.h>

#include <algorithm>

#include "command.h"
#include "scorch/base/clock.h"
#include "scorch/base/folder.h"
#include "scorch/base/paths.h"
#include "scorch/base/text.h"
#include "scorch/load/load.h"
#include "scorch/profile/profile_file.h"
#include "scorch/profile/quality.h"

namespace scorch::cli {
namespace {

constexpr size_t kSliceDigits = 6;
constexpr uint64_t kTickSlackNs = 20'000'000;
// With more waiting than this, the oldest stay captures, which every reader takes too.
constexpr size_t kMostSlicesWaiting = 16;

std::deque<uint64_t> existing_slices(const std::string& base) {
  const std::string prefix = std::string(base_name(base)) + '.';
  std::vector<uint64_t> numbers;
  for (const std::string& name : folder_entries(folder_of(base))) {
    if (!name.starts_with(prefix) || name.size() != prefix.size() + kSliceDigits) continue;
    // A longer number is more likely a date than one of ours.
    const auto number = parse_integer<uint64_t>(std::string_view(name).substr(prefix.size()));
    if (number) numbers.push_back(*number);
  }
  std::sort(numbers.begin(), numbers.end());
  return {numbers.begin(), numbers.end()};
}

}  // namespace

Rotation::Rotation(Settings settings, recorder::Recorder& recorder)
    : settings_(std::move(settings)), recorder_(recorder), on_disk_(existing_slices(settings_.base)) {
  current_ = open_slice(on_disk_.empty() ? 1 : on_disk_.back() + 1);
  unresolved_starts_ns_.push_back(0);
  worker_ = std::thread([this] { work(); });
}

Rotation::~Rotation() { end_worker(); }

std::string Rotation::path_of(uint64_t number) const {
  return formatted("{}.{:0{}}", settings_.base, number, kSliceDigits);
}

Rotation::Slice Rotation::open_slice(uint64_t number) const {
  while (::access(path_of(number).c_str(), F_OK) == 0) ++number;
  return {number, std::make_unique<recorder::CaptureFile>(path_of(number), true)};
}

void Rotation::write(const capture::Record& record) {
  live_.write(record);
  current_.file->writer().write(record);
}

void Rotation::started() {
  current_.file->publish();
  due_ns_ = now_ns() + settings_.slice_ns - kTickSlackNs;
}

void Rotation::tick() {
  try {
    if (current_.file->writer().failed()) current_.file->writer().finish();
    if (now_ns() >= due_ns_) rotate();
  } catch (const Error&) {
    const std::lock_guard lock(mutex_);
    failure_ = std::current_exception();
  }
  const std::lock_guard lock(mutex_);
  if (failure_) recorder_.give_up();
}

void Rotation::rotate() {
  while (due_ns_ <= now_ns()) due_ns_ += settings_.slice_ns;
  Slice other = open_slice(current_.number + 1);
  other.file->publish();
  recorder_.end_slice([&](const capture::End& end) {
    current_.file->writer().write(end);
    std::swap(current_, other);
    live_.replay(end.time_ns, current_.file->writer());
    const std::lock_guard lock(mutex_);
    unresolved_starts_ns_.push_back(end.time_ns);
    recorder_.unpin_files_before(unresolved_starts_ns_.front(), live_.mappings());
  });
  hand_over(std::move(other));
}

void Rotation::hand_over(Slice slice) {
  const std::lock_guard lock(mutex_);
  waiting_.push_back(std::move(slice));
  changed_.notify_one();
}

void Rotation::work() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return closing_ || !waiting_.empty(); });
    if (waiting_.empty()) return;
    Slice slice = std::move(waiting_.front());
    waiting_.pop_front();
    const bool is_wanted =
        waiting_.size() < kMostSlicesWaiting && (settings_.keep == 0 || waiting_.size() < settings_.keep);
    lock.unlock();
    std::exception_ptr failure;
    try {
      complete(slice, is_wanted);
    } catch (...) {
      failure = std::current_exception();
    }
    slice = {};
    ::malloc_trim(0);
    lock.lock();
    unresolved_starts_ns_.pop_front();
    if (!failure_) failure_ = failure;
  }
}

void Rotation::complete(Slice& slice, bool is_wanted) {
  slice.file->writer().finish();
  if (is_wanted && !settings_.raw) {
    const Loaded loaded = load_profile(slice.file->readable_path(), {settings_.resolve});
    Output out = Output::to_path(slice.file->path());
    write_profile(loaded.profile, out);
    out.commit();
    if (!settings_.quiet)
      say(formatted("{}: {}", slice.file->path(), quality_line(measure_quality(loaded.profile))));
  } else if (!settings_.raw) {
    say(formatted("{} stays a capture, because resolving has fallen behind\nrotate less often, or lower -F",
                  slice.file->path()));
  }
  on_disk_.push_back(slice.number);
  for (; settings_.keep != 0 && on_disk_.size() > settings_.keep; on_disk_.pop_front())
    ::unlink(path_of(on_disk_.front()).c_str());
}

void Rotation::end_worker() {
  if (!worker_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
    changed_.notify_one();
  }
  worker_.join();
}

std::string Rotation::finish() {
  std::string last = current_.file->path();
  hand_over(std::move(current_));
  end_worker();
  if (failure_) std::rethrow_exception(failure_);
  return last;
}

}  // namespace scorch::cli
