#include "recorded_files.h"

#include <algorithm>

#include "scorch/base/text.h"

namespace scorch {
namespace {

constexpr size_t kMaxSourceBytes = size_t{64} << 20;
constexpr size_t kMaxSourceLines = 2'000'000;

std::shared_ptr<const MappedFile> try_to_map(const std::string& path) {
  try {
    return std::make_shared<const MappedFile>(path);
  } catch (const Error&) {
    return nullptr;
  }
}

// Either may have been padded with zeros by the recorder.
bool is_build(const elf::ElfFile& file, std::string_view recorded_hex) {
  const std::string hex = to_hex(file.build_id());
  return !hex.empty() && recorded_hex.starts_with(hex) &&
         recorded_hex.find_first_not_of('0', hex.size()) == std::string_view::npos;
}

std::vector<std::string> split_source(std::string_view text) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  if (text.ends_with('\n')) text.remove_suffix(1);
  std::vector<std::string> lines;
  for (const std::string_view line : split(text, '\n'))
    lines.emplace_back(line.substr(0, line.find_last_not_of(" \t\r") + 1));
  return lines;
}

}  // namespace

void RecordedFiles::note(std::string text) {
  if (std::count(notes_.begin(), notes_.end(), text) == 0) notes_.push_back(std::move(text));
}

RecordedFiles::Binary RecordedFiles::find_binary(ModuleId id) {
  const std::string path(profile_.strings[profile_.modules[id].path]);
  const std::string_view build_id = profile_.strings[profile_.modules[id].build_id];
  if (!path.starts_with('/')) return {};
  std::vector<std::string> candidates;
  for (const std::string& root : options_.search.roots) {
    candidates.push_back(root + path);
    if (!root.empty()) candidates.push_back(formatted("{}/{}", root, base_name(path)));
  }
  bool exists = false;
  for (const std::string& candidate : candidates) {
    const auto mapped = try_to_map(candidate);
    if (!mapped) continue;
    exists = true;
    try {
      elf::ElfFile file(mapped);
      const uint64_t modified_ns = mapped->stamp().modified_ns;
      if (build_id.empty() ? modified_ns <= profile_.info.start_unix_ns : is_build(file, build_id))
        return {std::move(file), modified_ns};
    } catch (const Error&) {
      // What is there now is no binary, so it is not the one that ran.
    }
  }
  const bool unverifiable = exists && build_id.empty() && profile_.info.start_unix_ns == 0;
  note(formatted("the binary {} {}\n--symfs DIR names a folder that holds the build that ran",
                 printable(path),
                 unverifiable ? "may have changed: the profile has no build id for it"
                 : exists     ? "has changed since the recording"
                              : "is missing"));
  return {};
}

const elf::ElfFile* RecordedFiles::binary(ModuleId module) {
  auto found = binaries_.find(module);
  if (found == binaries_.end()) found = binaries_.emplace(module, find_binary(module)).first;
  return found->second.file ? &*found->second.file : nullptr;
}

// Under a source folder, the longest tail of the path wins: /build/x/src/a.c, x/src/a.c, src/a.c, a.c.
std::vector<std::string> RecordedFiles::source_candidates(const std::string& file) const {
  std::vector<std::string> candidates;
  for (const std::string& folder : options_.source_folders) {
    candidates.push_back(formatted("{}/{}", folder, file));
    for (size_t slash = file.find('/', 1); slash != std::string::npos; slash = file.find('/', slash + 1)) {
      candidates.push_back(folder + file.substr(slash));
    }
  }
  for (const std::string& root : options_.search.roots)
    candidates.push_back(root.empty() ? file : formatted("{}/{}", root, file));
  return candidates;
}

// Compilers record no checksum that could be relied on, so times decide.
void RecordedFiles::check_age(const std::string& path, uint64_t modified_ns, ModuleId module) {
  const uint64_t built_ns = binary(module) != nullptr ? binaries_[module].modified_ns : 0;
  const uint64_t recorded_ns = profile_.info.start_unix_ns;
  const bool after_recording = recorded_ns != 0 && modified_ns > recorded_ns;
  if (after_recording || (built_ns != 0 && modified_ns > built_ns)) {
    note(
        formatted("the source {} has changed since {}, going by its date\nthe line numbers are right, but "
                  "their text may not be",
                  printable(path), after_recording ? "the recording" : "the binary was built"));
  }
}

const std::vector<std::string>& RecordedFiles::source(const std::string& file, ModuleId module) {
  const auto [entry, is_new] = sources_.try_emplace(file);
  if (!is_new || file.empty()) return entry->second;
  for (const std::string& candidate : source_candidates(file)) {
    const auto mapped = try_to_map(candidate);
    if (!mapped) continue;
    const std::string_view text = as_text(mapped->bytes());
    if (text.size() > kMaxSourceBytes ||
        static_cast<size_t>(std::count(text.begin(), text.end(), '\n')) > kMaxSourceLines) {
      note(formatted("the source {} is too large to show", printable(candidate)));
      return entry->second;
    }
    check_age(candidate, mapped->stamp().modified_ns, module);
    return entry->second = split_source(text);
  }
  note(formatted("the source {} is missing\n--source DIR names a folder that holds it", printable(file)));
  return entry->second;
}

std::string RecordedFiles::line_text(const SourceLine& place, ModuleId module) {
  const auto& lines = source(place.file, module);
  if (place.line == 0 || lines.empty()) return {};
  if (place.line > lines.size()) {
    note(
        formatted("the source {} has changed: it has fewer lines than were compiled", printable(place.file)));
    return {};
  }
  constexpr size_t kTabWidth = 4;
  std::string text;
  for (const char c : lines[place.line - 1])
    text.append(c == '\t' ? kTabWidth - text.size() % kTabWidth : 1, c == '\t' ? ' ' : c);
  return text;
}

}  // namespace scorch
