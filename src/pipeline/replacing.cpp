#include "scorch/pipeline/replacing.h"

#include <sys/stat.h>

#include <algorithm>

#include "scorch/base/output.h"
#include "scorch/base/paths.h"
#include "scorch/base/text.h"
#include "scorch/load/load.h"

namespace scorch::pipeline {
namespace {

// What writing would destroy. A descriptor is appended to, and another user's symlink is not followed.
std::optional<struct stat> content_at(const std::string& path) {
  const std::string target = follow_trusted_symlinks(path);
  struct stat status {};
  if (path == "-" || names_a_descriptor(target) || ::lstat(target.c_str(), &status) != 0) return std::nullopt;
  if (S_ISBLK(status.st_mode) || (S_ISREG(status.st_mode) && status.st_size != 0)) return status;
  return std::nullopt;
}

[[noreturn]] void refuse_to_destroy(const std::string& path, std::string_view what) {
  throw UsageError(
      formatted("writing {} would destroy {}\nchoose another name, or remove it", printable(path), what));
}

bool is_program(const std::string& path) {
  try {
    const MappedFile file(path);
    return as_text(file.bytes()).starts_with("\177ELF") || as_text(file.bytes()).starts_with("#!");
  } catch (const Error&) {
    return false;
  }
}

bool is_named_like_source(std::string_view path) {
  constexpr std::string_view kEndings[] = {
      ".c",   ".h",  ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".S",   ".s",  ".rs", ".go",  ".java", ".kt",
      ".jar", ".py", ".js", ".ts",  ".mjs", ".sh", ".rb",  ".php", ".ml", ".d",  ".f90", ".zig",  ".cs"};
  return std::any_of(std::begin(kEndings), std::end(kEndings), [&](auto end) { return path.ends_with(end); });
}

}  // namespace

bool holds_only_a_recording(const std::string& path) { return !content_at(path) || binary_file_kind(path); }

void check_replaceable_by_recording(const std::string& path) {
  if (holds_only_a_recording(path)) return;
  refuse_to_destroy(path, ::access(path.c_str(), R_OK) == 0 ? "a file that is not a recording"
                                                            : "a file that this user cannot read");
}

void check_replaceable_by_text(const std::string& path) {
  const auto content = content_at(path);
  if (!content) return;
  if (S_ISBLK(content->st_mode)) refuse_to_destroy(path, "a disk");
  if (binary_file_kind(path)) refuse_to_destroy(path, "the recording in it");
  if (is_program(path)) refuse_to_destroy(path, "a program");
  if (is_named_like_source(path)) refuse_to_destroy(path, "source code");
}

}  // namespace scorch::pipeline
