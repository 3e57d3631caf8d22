#include "scorch/views/page_parts.h"

#include <algorithm>
#include <map>
#include <set>

#include "problem_list.h"
#include "recorded_files.h"
#include "scorch/base/text.h"

namespace scorch {
namespace {

constexpr uint32_t kExcerptContextLines = 8;
// A longer stretch of one function without samples is left out.
constexpr uint32_t kMostLinesBridged = 60;
constexpr size_t kMaxExcerptLineBytes = 400;
constexpr size_t kMaxExcerptBytes = size_t{32} << 20;

struct SampledFile {
  ModuleId module{};
  std::map<StringId, std::set<uint32_t>> lines_by_function;
};

std::map<StringId, SampledFile> sampled_files(const Profile& profile) {
  Table<StackId, uint8_t> is_used(profile.stacks.size());
  Table<FrameId, uint8_t> is_seen(profile.frames.size());
  for (const Sample& sample : profile.samples) is_used[sample.stack] = 1;
  std::map<StringId, SampledFile> files;
  for (size_t stack = is_used.size() - 1; stack > 0; --stack) {
    if (is_used.at(stack) == 0) continue;
    const auto [caller, id] = profile.stacks.at(stack);
    is_used[caller] = 1;
    if (is_seen[id] != 0) continue;
    is_seen[id] = 1;
    const Frame& frame = profile.frames[id];
    if (frame.line == 0 || frame.file == StringId::Empty) continue;
    files[frame.file].module = built_into(frame);
    files[frame.file].lines_by_function[frame.function].insert(frame.line);
  }
  return files;
}

std::set<uint32_t> lines_to_show(const SampledFile& file, size_t line_count) {
  std::set<uint32_t> shown;
  for (const auto& [function, lines] : file.lines_by_function) {
    uint32_t previous = 0;
    for (const uint32_t line : lines) {
      if (line > line_count) break;
      const bool is_bridged = previous > 0 && line - previous <= kMostLinesBridged;
      const uint32_t first = is_bridged ? previous : line - std::min(line - 1, kExcerptContextLines);
      for (uint32_t near = first; near <= std::min<size_t>(line + kExcerptContextLines, line_count); ++near)
        shown.insert(near);
      previous = line;
    }
  }
  return shown;
}

}  // namespace

std::string remedies_text(const Selection& selection) {
  Output out;
  write_problems(selection.profile, main_problems(find_problems(selection.profile, selection.event)),
                 Screen{}, out);
  return out.text();
}

SourceExcerpts read_source_excerpts(const Profile& profile, const AnnotateOptions& options) {
  RecordedFiles files(profile, options);
  std::vector<SourceExcerpt> excerpts;
  size_t bytes = 0;
  for (const auto& [name, file] : sampled_files(profile)) {
    if (bytes > kMaxExcerptBytes) {
      files.note(formatted("the page has room for {} MB of source\nscorch annotate shows the rest",
                           kMaxExcerptBytes >> 20));
      break;
    }
    const std::string path(profile.strings[name]);
    uint32_t next = 0;
    for (const uint32_t line : lines_to_show(file, files.line_count(path, file.module))) {
      if (line != next) excerpts.push_back({path, line, {}});
      next = line + 1;
      bytes += excerpts.back()
                   .lines.emplace_back(files.line_text({path, line}, file.module), 0, kMaxExcerptLineBytes)
                   .size();
    }
  }
  return {std::move(excerpts), files.notes()};
}

}  // namespace scorch
