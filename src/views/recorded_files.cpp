#include "recorded_files.h"

#include <absl/strings/escaping.h>

#include <algorithm>

#include "scorch/base/text.h"
#include "scorch/elf/recorded_binary.h"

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

std::vector<std::string> split_source(std::string_view text) {
  text = without_byte_order_mark(text);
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

// Inlined code can come from dozens of files, which share one note.
std::vector<std::string> RecordedFiles::notes() const {
  std::vector<std::string> notes = notes_;
  const auto add = [&](const std::vector<std::string>& paths, std::string_view what) {
    if (paths.empty()) return;
    const std::string first = printable(paths[0]);
    notes.push_back(paths.size() == 1
                        ? formatted("the source {} is {}", first, what)
                        : formatted("the source {} and {} more are {}", first, paths.size() - 1, what));
  };
  add(newer_sources_,
      "newer than the build that ran\nafter an edit, the text beside a line number may be wrong");
  add(missing_sources_, "missing\n--source DIR names a folder to look in");
  return notes;
}

RecordedFiles::Binary RecordedFiles::find_binary(ModuleId id) {
  const std::string path(profile_.strings[profile_.modules[id].path]);
  const std::string_view hex = profile_.strings[profile_.modules[id].build_id];
  if (!path.starts_with('/')) return {};
  const uint64_t start_ns = profile_.info.start_unix_ns;
  const std::string& symfs = options_.search.roots.front();
  const elf::FoundBinary found =
      elf::find_binary({path, absl::HexStringToBytes(std::string(hex)), {}, start_ns, start_ns != 0}, symfs,
                       options_.search.debuginfod);
  try {
    // A download's date says nothing of when it was built.
    if (found.file)
      return {elf::ElfFile(found.file), found.downloaded ? start_ns : found.file->stamp().modified_ns};
  } catch (const Error&) {
    // What is there now is no binary, so it is not the one that ran.
  }
  note(formatted("the binary {} {}\n{}", printable(path),
                 found.match == elf::Match::Unverifiable
                     ? "may have changed: the profile has no build id for it"
                 : found.match == elf::Match::Missing    ? "is missing"
                 : found.match == elf::Match::Unreadable ? "cannot be read by this user"
                                                         : "has changed since the recording",
                 symfs.empty() ? "--symfs DIR names a folder that holds the build that ran"
                               : formatted("put the build that ran in {}", printable(symfs))));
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
  // A class file knows its source only by package and name, so that is also looked for where build tools keep
  // it.
  const bool is_jvm_source = !file.starts_with('/') &&
                             (file.ends_with(".java") || file.ends_with(".kt") || file.ends_with(".scala"));
  const auto add_jvm_layouts = [&](std::string_view folder) {
    for (const char* layout : {"src/main/java", "src/main/kotlin", "src/main/scala", "src/test/java", "src"})
      candidates.push_back(formatted("{}/{}/{}", folder, layout, file));
  };
  for (const std::string& folder : options_.source_folders) {
    candidates.push_back(formatted("{}/{}", folder, file));
    if (is_jvm_source) add_jvm_layouts(folder);
    for (size_t slash = file.find('/', 1); slash != std::string::npos; slash = file.find('/', slash + 1)) {
      candidates.push_back(folder + file.substr(slash));
    }
  }
  for (const std::string& root : options_.search.roots)
    candidates.push_back(root.empty() ? file : formatted("{}/{}", root, file));
  if (is_jvm_source) {
    add_jvm_layouts(".");
    candidates.emplace_back(base_name(file));
  }
  return candidates;
}

// GCC records no checksum of a source, so times decide. A source is right if the build that ran was made
// after it, even where both come from a later checkout.
void RecordedFiles::check_age(const std::string& path, uint64_t modified_ns, ModuleId module) {
  const uint64_t compiled_by_ns =
      binary(module) != nullptr ? binaries_[module].modified_ns : profile_.info.start_unix_ns;
  if (compiled_by_ns != 0 && modified_ns > compiled_by_ns) newer_sources_.push_back(path);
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
      note(formatted("the source {} is over the limit of {} MB or {} lines", printable(candidate),
                     kMaxSourceBytes >> 20, grouped_digits(kMaxSourceLines)));
      return entry->second;
    }
    check_age(candidate, mapped->stamp().modified_ns, module);
    return entry->second = split_source(text);
  }
  missing_sources_.push_back(file);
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
