#include "scorch/pipeline/single_file.h"

#include <cstdio>

#include "interrupt_downloads.h"
#include "scorch/base/paths.h"
#include "scorch/base/same_file.h"
#include "scorch/base/shell_word.h"
#include "scorch/base/text.h"
#include "scorch/capture/reader.h"
#include "scorch/pipeline/replacing.h"
#include "scorch/profile/profile_file.h"

namespace scorch::pipeline {
namespace {

// Never takes the place of an earlier capture: that one may be the only copy, too.
std::string keep_capture(const std::string& path) {
  for (int copy = 1;; ++copy) {
    const std::string kept = copy == 1 ? path + ".raw" : formatted("{}.raw.{}", path, copy);
    if (::link(path.c_str(), kept.c_str()) == 0) return kept;
    if (errno == EEXIST) continue;
    // Some file systems have no hard links.
    if (::rename(path.c_str(), kept.c_str()) == 0) return kept;
    fail_errno("cannot keep the capture as {}", printable(kept));
  }
}

void keep_as_old(const std::string& path) {
  if (!access_of(path)) return;
  check_replaceable_by_recording(path + ".old");
  if (::rename(path.c_str(), (path + ".old").c_str()) != 0)
    fail_errno("cannot keep {0} as {0}.old", printable(path));
}

bool can_be_read_again(const std::string& input) {
  return input != "-" && !names_a_descriptor(input) && stamp_at(input).has_value();
}

void save(const Loaded& loaded, const std::string& input, const std::string& output,
          const std::optional<FileAccess>& access, bool keep_previous, const Say& say) {
  for (const std::string& warning : loaded.warnings) say(warning);
  Output out = Output::to_path(output, access);
  write_profile(loaded.profile, out);
  out.flush();
  const bool keep =
      is_same_file(input, output) && (!loaded.missing_binaries.empty() || !loaded.warnings.empty());
  const std::string again = keep ? keep_capture(follow_trusted_symlinks(output)) : input;
  if (keep_previous) keep_as_old(follow_trusted_symlinks(output));
  out.commit();

  if (!loaded.missing_binaries.empty()) {
    say(missing_binaries_text(loaded.missing_binaries, can_be_read_again(again) ? again : "", output));
  } else if (keep) {
    say(formatted("the capture is kept as {}", printable(again)));
  }
}

bool holds_samples(const CaptureFile& file) {
  struct : capture::RecordSink {
    void write(const capture::Record& record) override {
      found = found || std::holds_alternative<capture::Sample>(record);
    }
    bool found = false;
  } samples;
  try {
    const MappedFile stored = file.map();
    MemorySource source(stored.bytes());
    capture::read_capture(source, samples);
  } catch (const Error&) {
    return false;
  }
  return samples.found;
}

// A capture's mode is scorch's choice, and says nothing of what its user wants for a profile.
std::optional<FileAccess> access_for_profile_at(const std::string& path) {
  if (binary_file_kind(path) == InputKind::Capture) return std::nullopt;
  return access_of(follow_trusted_symlinks(path));
}

}  // namespace

std::string missing_binaries_text(const std::vector<std::string>& missing, const std::string& capture,
                                  const std::string& output) {
  const std::string cause =
      formatted("{}{} could not be found as recorded", printable(missing.front()),
                missing.size() > 1 ? formatted(" and {} more", missing.size() - 1) : "");
  if (capture.empty()) return cause;
  return formatted(
      "{}\nto try again, with the builds that ran in DIR: scorch resolve -i {} -o {} --symfs DIR", cause,
      printable(shell_word(capture)), printable(shell_word(output)));
}

void save_resolved(const Loaded& loaded, const std::string& input, const std::string& output,
                   bool keep_previous, const Say& say) {
  if (loaded.kind == InputKind::Profile && is_same_file(input, output)) return;
  save(loaded, input, output, access_of(follow_trusted_symlinks(output)), keep_previous, say);
}

SingleFile::SingleFile(const std::string& path, bool raw, Say say)
    : name_(path), say_(std::move(say)), previous_access_(access_for_profile_at(path)), file_(path, raw) {}

bool SingleFile::has_failed() {
  if (!file_.writer().failed()) return false;
  say_(formatted("cannot write {} any more, so sampling has stopped", name_));
  return true;
}

std::string SingleFile::what_is_kept() const {
  if (file_.readable_path() != file_.path()) return "";
  if (holds_samples(file_))
    return formatted("\nwhat was recorded is kept in {}, which every command reads", name_);
  return "\nno sample could be stored";
}

uint64_t SingleFile::finish_raw() {
  try {
    file_.writer().finish();
  } catch (const Error& error) {
    fail("{}{}", error.what(), what_is_kept());
  }
  return file_.writer().bytes_stored();
}

// As in `record -o app -- make app`.
std::string SingleFile::place_for_profile() const {
  std::string place = file_.path();
  if (holds_only_a_recording(place)) return place;
  for (int number = 1; access_of(place); ++number) place = formatted("{}.{}", file_.path(), number);
  say_(formatted("something else has written {}, so the profile goes to {}", printable(name_),
                 printable(place)));
  return place;
}

Loaded SingleFile::finish(const Load& load) {
  finish_raw();
  const std::string capture = file_.readable_path();
  const InterruptDownloads interruptible;
  if (!capture::is_capture(file_.map().bytes()))
    fail("something else has written into {}, so the recording is lost\nchoose another path with -o", name_);
  // If this fails, so would any other reader, and the error says why.
  Loaded loaded = load(capture);
  try {
    const std::string place = place_for_profile();
    save(loaded, capture, place, previous_access_, /*keep_previous=*/false, say_);
    if (place != file_.path()) name_ = place;
  } catch (const Error& error) {
    fail("{}{}", error.what(), what_is_kept());
  }
  return loaded;
}

}  // namespace scorch::pipeline
