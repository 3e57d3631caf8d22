#include "scorch/pipeline/rotated_files.h"

#include <sys/stat.h>

#include <set>

#include "scorch/base/folder.h"
#include "scorch/base/paths.h"
#include "scorch/base/text.h"
#include "scorch/pipeline/single_file.h"
#include "scorch/profile/profile_file.h"
#include "scorch/profile/quality.h"

namespace scorch::pipeline {
namespace {

constexpr size_t kSliceDigits = 6;
constexpr std::string_view kRawEnding = ".raw";

std::string_view without_raw_ending(std::string_view name) {
  return name.ends_with(kRawEnding) ? name.substr(0, name.size() - kRawEnding.size()) : name;
}

bool is_taken(const std::string& path) {
  struct stat status {};
  return ::lstat(path.c_str(), &status) == 0;
}

std::set<uint64_t> numbers_in_use(const std::string& base) {
  const std::string prefix = std::string(base_name(base)) + '.';
  std::set<uint64_t> numbers;
  for (const std::string& entry : folder_entries(folder_of(base))) {
    const std::string_view name = without_raw_ending(entry);
    if (!name.starts_with(prefix) || name.size() != prefix.size() + kSliceDigits) continue;
    if (const auto number = parse_integer<uint64_t>(name.substr(prefix.size()))) numbers.insert(*number);
  }
  return numbers;
}

}  // namespace

RotatedFiles::RotatedFiles(Settings settings, Say say)
    : settings_(std::move(settings)), say_(std::move(say)) {
  for (const uint64_t number : numbers_in_use(settings_.base)) {
    last_opened_ = number;
    if (settings_.keep != 0) finished_.push_back(path_of(number));
  }
}

std::string RotatedFiles::path_of(uint64_t number) const {
  return formatted("{}.{:0{}}", settings_.base, number, kSliceDigits);
}

std::unique_ptr<CaptureFile> RotatedFiles::open_capture() {
  std::string path;
  do {
    path = path_of(++last_opened_);
  } while (is_taken(path) || is_taken(path + ".raw"));
  return std::make_unique<CaptureFile>(path + ".raw", true);
}

void RotatedFiles::take(const Slice& slice) {
  const std::string path(without_raw_ending(slice.capture->path()));
  newest_ = store(slice, path);
  if (settings_.keep == 0) return;
  finished_.push_back(path);
  while (finished_.size() > settings_.keep) delete_oldest();
}

// Returns the name that the slice ends up with.
std::string RotatedFiles::store(const Slice& slice, const std::string& path) const {
  const std::string& capture = slice.capture->path();
  if (settings_.raw) {
    if (::rename(capture.c_str(), path.c_str()) != 0) fail_errno("cannot write {}", printable(path));
    return path;
  }
  if (!slice.profile) {
    say_(formatted("{} stays a capture, because resolving has fallen behind\nlower -F", printable(capture)));
    return capture;
  }
  Output out = Output::to_path(path);
  write_profile(*slice.profile, out);
  out.commit();
  if (!settings_.quiet)
    say_(formatted("{}: {}", printable(path), quality_line(measure_quality(*slice.profile))));
  if (slice.missing_binaries.empty()) {
    ::unlink(capture.c_str());
  } else {
    say_(missing_binaries_text(slice.missing_binaries, capture, path));
  }
  return path;
}

void RotatedFiles::delete_oldest() {
  for (const std::string& path : {finished_.front(), finished_.front() + ".raw"}) ::unlink(path.c_str());
  finished_.pop_front();
}

}  // namespace scorch::pipeline
