#include "scorch/pipeline/rotated_files.h"

#include <sys/stat.h>

#include <algorithm>
#include <set>

#include "scorch/base/folder.h"
#include "scorch/base/paths.h"
#include "scorch/base/text.h"
#include "scorch/capture/reader.h"
#include "scorch/pipeline/single_file.h"
#include "scorch/profile/profile_file.h"
#include "scorch/profile/quality.h"
#include "scorch/store/address.h"

namespace scorch::pipeline {
namespace {

constexpr size_t kSliceDigits = 6;
constexpr std::string_view kRawEnding = ".raw";

std::string_view without_raw_ending(std::string_view name) {
  return name.ends_with(kRawEnding) ? name.substr(0, name.size() - kRawEnding.size()) : name;
}

Label mark_for(std::string_view path) {
  return {std::string(store::kSliceLabel), std::string(base_name(without_raw_ending(path)))};
}

bool is_taken(const std::string& path) {
  struct stat status {};
  return ::lstat(path.c_str(), &status) == 0;
}

std::vector<Label> labels_in(const std::string& path) {
  struct : capture::RecordSink {
    void write(const capture::Record& record) override {
      labels = std::get<capture::Session>(record).labels;
      throw Error("the rest is not needed");
    }
    std::vector<Label> labels;
  } first_record;
  try {
    const MappedFile file(path);
    if (is_profile_file(file.bytes())) return read_profile(file.bytes()).info.labels;
    MemorySource source(file.bytes());
    capture::read_capture(source, first_record);
  } catch (const Error&) {
    // What cannot be read has no labels.
  }
  return first_record.labels;
}

// A slice holds its own name, so that neither another file nor a slice saved under a date is taken for one.
bool is_slice(const std::string& path) {
  if (!access_of(path)) return false;
  const std::vector<Label> labels = labels_in(path);
  return std::find(labels.begin(), labels.end(), mark_for(path)) != labels.end();
}

std::set<uint64_t> numbers_in_use(const std::string& base) {
  const std::string prefix = std::string(base_name(base)) + '.';
  std::set<uint64_t> numbers;
  for (const std::string& entry : folder_entries(folder_of(base), /*with_hidden=*/true)) {
    const std::string_view name = without_raw_ending(entry);
    if (!name.starts_with(prefix) || name.size() < prefix.size() + kSliceDigits) continue;
    if (const auto number = parse_integer<uint64_t>(name.substr(prefix.size()))) numbers.insert(*number);
  }
  return numbers;
}

}  // namespace

RotatedFiles::RotatedFiles(Settings settings, Say say)
    : settings_(std::move(settings)), say_(std::move(say)) {
  // No date starts with a zero, so the order of such names is kept whoever wrote them.
  constexpr uint64_t kFirstWithoutZero = 100'000;
  const std::set<uint64_t> numbers = numbers_in_use(settings_.base);
  const auto newest = std::find_if(numbers.rbegin(), numbers.rend(), [this](uint64_t number) {
    return number < kFirstWithoutZero || has_slice(number);
  });
  if (newest != numbers.rend()) last_opened_ = *newest;
  earlier_.assign(numbers.begin(), numbers.upper_bound(last_opened_));
}

std::string RotatedFiles::path_of(uint64_t number) const {
  return formatted("{}.{:0{}}", settings_.base, number, kSliceDigits);
}

bool RotatedFiles::has_slice(uint64_t number) const {
  return is_slice(path_of(number)) || is_slice(path_of(number) + ".raw");
}

std::unique_ptr<CaptureFile> RotatedFiles::open_capture(std::vector<Label>& labels) {
  std::string path;
  do {
    path = path_of(++last_opened_);
  } while (is_taken(path) || is_taken(path + ".raw"));
  labels.push_back(mark_for(path));
  return std::make_unique<CaptureFile>(path + ".raw", true);
}

void RotatedFiles::take(const Slice& slice) {
  const std::string path(without_raw_ending(slice.capture->path()));
  newest_ = write_file(slice, path);
  if (settings_.keep == 0) return;
  // Reading the files of earlier runs takes time, so it waits until here, where sampling does not.
  for (const uint64_t number : std::exchange(earlier_, {})) {
    if (has_slice(number)) finished_.push_back(path_of(number));
  }
  finished_.push_back(path);
  for (; finished_.size() > settings_.keep; finished_.pop_front()) {
    for (const std::string& old : {finished_.front(), finished_.front() + ".raw"}) {
      if (is_slice(old)) ::unlink(old.c_str());
    }
  }
}

// Returns the name that the slice ends up with.
std::string RotatedFiles::write_file(const Slice& slice, const std::string& path) const {
  const std::string& capture = slice.capture->path();
  const bool is_in_place = slice.capture->readable_path() == capture;
  if (is_taken(path)) {
    say_(formatted("{} stays a capture, because something else has written {}", printable(capture),
                   printable(path)));
    return capture;
  }
  if (settings_.raw) {
    if (is_in_place && ::rename(capture.c_str(), path.c_str()) != 0)
      fail_errno("cannot write {}", printable(path));
    return path;
  }
  if (!slice.profile) {
    say_(formatted("{} stays a capture, because resolving has fallen behind\nsample less often (-F, -c)",
                   printable(capture)));
    return capture;
  }
  Output out = Output::to_path(path);
  write_profile(*slice.profile, out);
  out.commit();
  if (!settings_.quiet)
    say_(formatted("{}: {}", printable(path), quality_line(measure_quality(*slice.profile))));
  if (is_in_place && slice.missing_binaries.empty()) ::unlink(capture.c_str());
  if (!slice.missing_binaries.empty())
    say_(missing_binaries_text(slice.missing_binaries, is_in_place ? capture : "", path));
  return path;
}

}  // namespace scorch::pipeline
