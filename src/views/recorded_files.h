#pragma once

#include <map>
#include <optional>

#include "scorch/views/annotation.h"

namespace scorch {

// The binary that a frame's source was compiled into. A script has none: its runtime's age and build id say
// nothing of it.
inline ModuleId built_into(const Frame& frame) {
  return frame.kind == FrameKind::Jit || is_script(frame.kind) ? ModuleId::None : frame.module;
}

// Finds on today's disk the binaries and sources that a profile names, and notes what is gone or has changed.
class RecordedFiles {
 public:
  RecordedFiles(const Profile& profile, const AnnotateOptions& options)
      : profile_(profile), options_(options) {}

  // Null unless it is the build that ran.
  const elf::ElfFile* binary(ModuleId module);

  // Of a file that was compiled into the module, with tabs expanded; empty if it cannot be read.
  std::string line_text(const SourceLine& place, ModuleId module);
  size_t line_count(const std::string& file, ModuleId module) { return source(file, module).size(); }

  // Each is a cause, and after a newline its remedy.
  std::vector<std::string> notes() const;
  void note(std::string text);

 private:
  struct Binary {
    std::optional<elf::ElfFile> file;
    uint64_t modified_ns = 0;
  };

  Binary find_binary(ModuleId module);
  const std::vector<std::string>& source(const std::string& file, ModuleId module);
  std::vector<std::string> source_candidates(const std::string& file) const;
  void check_age(const std::string& path, uint64_t modified_ns, ModuleId module);

  const Profile& profile_;
  const AnnotateOptions& options_;
  std::map<ModuleId, Binary> binaries_;
  std::map<std::string, std::vector<std::string>> sources_;
  std::vector<std::string> notes_, newer_sources_, missing_sources_;
};

}  // namespace scorch
