#include "scorch/pipeline/single_file.h"

#include <cstdio>

#include "scorch/base/output.h"
#include "scorch/base/same_file.h"
#include "scorch/base/shell_word.h"
#include "scorch/base/text.h"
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
  struct stat status {};
  if (::lstat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return;
  if (::rename(path.c_str(), (path + ".old").c_str()) != 0)
    fail_errno("cannot keep {0} as {0}.old", printable(path));
}

}  // namespace

std::string missing_binaries_text(const std::vector<std::string>& missing, const std::string& capture,
                                  const std::string& output) {
  return formatted(
      "{}{} could not be found as recorded\nto try again: scorch resolve -i {} -o {} --symfs DIR",
      printable(missing.front()), missing.size() > 1 ? formatted(" and {} more", missing.size() - 1) : "",
      printable(shell_word(capture)), printable(shell_word(output)));
}

void save_resolved(const Loaded& loaded, const std::string& input, const std::string& output,
                   bool keep_previous, const Say& say) {
  const bool in_place = is_same_file(input, output);
  if (in_place && loaded.kind == InputKind::Profile) return;
  for (const std::string& warning : loaded.warnings) say(warning);

  Output out = Output::to_path(output);
  write_profile(loaded.profile, out);
  out.flush();
  const bool keep = in_place && (!loaded.missing_binaries.empty() || !loaded.warnings.empty());
  const std::string again = keep ? keep_capture(follow_trusted_symlinks(output)) : input;
  if (keep_previous) keep_as_old(follow_trusted_symlinks(output));
  out.commit();

  if (!loaded.missing_binaries.empty()) {
    say(missing_binaries_text(loaded.missing_binaries, again, output));
  } else if (keep) {
    say(formatted("the capture is kept as {}", printable(again)));
  }
}

SingleFile::SingleFile(const std::string& path, bool raw, Say say)
    : name_(path), say_(std::move(say)), file_(path, raw) {}

bool SingleFile::has_failed() {
  if (!file_.writer().failed()) return false;
  say_(formatted("cannot write {} any more, so sampling has stopped", name_));
  return true;
}

void SingleFile::fail_saying_what_is_kept(const Error& error) const {
  if (file_.readable_path() != file_.path()) throw error;
  fail("{}\nwhat was recorded is kept in {}, which every command reads", error.what(), name_);
}

uint64_t SingleFile::finish_raw() {
  try {
    file_.writer().finish();
  } catch (const Error& error) {
    fail_saying_what_is_kept(error);
  }
  return file_.writer().bytes_stored();
}

Loaded SingleFile::finish(const Load& load) {
  finish_raw();
  try {
    const std::string capture = file_.readable_path();
    Loaded loaded = load(capture);
    save_resolved(loaded, capture, file_.path(), /*keep_previous=*/false, say_);
    return loaded;
  } catch (const Error& error) {
    fail_saying_what_is_kept(error);
  }
}

}  // namespace scorch::pipeline
