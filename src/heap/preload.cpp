#include "scorch/heap/preload.h"

#include <elf.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>

#include "scorch/base/files.h"
#include "scorch/base/output.h"
#include "scorch/base/text.h"
#include "scorch/elf/symbol_lookup.h"

namespace scorch::heap {
namespace {

constexpr unsigned char kShim[] = {
#include "heap_shim.inc"
};

std::string variable_or(const char* name, const char* otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : otherwise;
}

// Programs will run what is in it, so no one else may be able to change that. Others may read it, since a
// recorded program can start one as another user.
bool make_own_folder(const std::string& folder) {
  if (!folder.starts_with('/') || folder.find_first_of(" :$") != folder.npos)
    return false;  // as LD_PRELOAD needs
  if (::mkdir(folder.c_str(), 0755) == 0) ::chmod(folder.c_str(), 0755);
  struct stat status {};
  struct statvfs mount {};
  return ::lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == ::geteuid() &&
         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0 && ::statvfs(folder.c_str(), &mount) == 0 &&
         (mount.f_flag & (ST_NOEXEC | ST_RDONLY)) == 0;
}

std::string install_shim() {
  const std::string_view image(reinterpret_cast<const char*>(kShim), sizeof kShim);
  for (const std::string& base :
       {variable_or("TMPDIR", "/tmp"), std::string("/var/tmp"), variable_or("HOME", "")}) {
    const std::string folder = formatted("{}/.scorch-{}", base, ::geteuid());
    if (base.empty() || !make_own_folder(folder)) continue;
    std::string path = formatted("{}/scorch-heap-{:016x}.so", folder, std::hash<std::string_view>()(image));
    if (read_file(path) == image) return path;
    Output out = Output::to_path(path);
    out.write(image);
    out.commit();
    ::chmod(path.c_str(), 0644);
    return path;
  }
  fail(
      "--heap has nowhere to put the library that it preloads\n"
      "set TMPDIR to a folder that you may write and run programs from");
}

std::string find_program(const std::string& command) {
  if (command.find('/') != command.npos) return command;
  const std::string folders = variable_or("PATH", "/bin:/usr/bin");
  for (const std::string_view folder : split(folders, ':')) {
    std::string path = formatted("{}/{}", folder.empty() ? "." : folder, command);
    if (::access(path.c_str(), X_OK) == 0) return path;
  }
  return {};
}

// The dynamic linker then ignores LD_PRELOAD.
bool gains_privilege(const std::string& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) return false;
  return ((status.st_mode & S_ISUID) != 0 && status.st_uid != ::getuid()) ||
         ((status.st_mode & S_ISGID) != 0 && status.st_gid != ::getgid()) ||
         (::getuid() != 0 && ::getxattr(path.c_str(), "security.capability", nullptr, 0) > 0);
}

bool is_sanitized(const elf::ElfFile& file) {
  const elf::Section* names = file.section(".dynstr");
  const std::string_view text = names != nullptr ? as_text(names->bytes) : "";
  return std::ranges::any_of(
      std::array{"__asan_init", "__tsan_init", "__msan_init", "__hwasan_init", "__lsan_init", "liblsan.so"},
      [&](const char* name) { return text.find(name) != text.npos; });
}

std::string obstacle_in_binary(const elf::ElfFile& file) {
  if (file.section(".go.buildinfo") != nullptr || file.section(".gopclntab") != nullptr)
    return "it is a Go program, which has a heap of its own";
  if (file.arch() != kHostArch) return "it is built for another kind of machine";
  const auto linker = std::ranges::find(file.segments(), uint32_t{PT_INTERP}, &elf::Segment::type);
  if (linker == file.segments().end()) return "it is statically linked";
  if (as_text(file.bytes_at(elf::ImageAddr{linker->address})).starts_with("/lib/ld-musl"))
    return "it uses musl, and not the GNU C library";
  if (is_sanitized(file)) return "it is built with a sanitizer, which replaces the allocator";
  if (elf::find_symbol(file, "malloc")) return "it has an allocator built in";
  return {};
}

}  // namespace

std::string preload_list() {
  const std::string theirs = variable_or("LD_PRELOAD", "");
  return install_shim() + (theirs.empty() ? "" : ":" + theirs);
}

std::string obstacle_in(const std::string& command) {
  const std::string path = find_program(command);
  if (gains_privilege(path)) return "it runs with privileges of its own (setuid, setgid or capabilities)";
  try {
    return obstacle_in_binary(elf::ElfFile(path));
  } catch (const Error&) {
    // It is a script, or running it will say what is wrong.
    return {};
  }
}

}  // namespace scorch::heap
