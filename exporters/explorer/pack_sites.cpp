#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <compare>

#include "../web/columns.h"
#include "../web/palette.h"
#include "page_data.h"
#include "scorch/analysis/hot_table.h"
#include "scorch/base/text.h"

namespace scorch::exporters {
namespace {

// As data.js has them.
enum SiteFlag : uint8_t { kInlinedSite = 1, kRuntimeSite = 2, kScriptSite = 4, kUnnamedSite = 8 };

struct PageSite {
  std::string_view name;
  uint32_t namesake;  // tells apart functions of one name
  std::string_view module;
  std::string_view file;
  uint32_t line;
  Category category;
  unsigned flags;
  auto operator<=>(const PageSite&) const = default;
};

PageSite site_of_frame(const Profile& profile, const Frame& frame, uint32_t namesake) {
  const bool is_language = is_script(frame.kind) || frame.kind == FrameKind::Jit;
  const unsigned flags = (frame.inlined ? kInlinedSite : 0) | (frame.unnamed ? kUnnamedSite : 0) |
                         (frame.runtime ? kRuntimeSite
                          : is_language ? kScriptSite
                                        : 0);
  const StringId module = is_code(frame.kind) ? profile.modules[frame.module].path : StringId::Empty;
  return {profile.strings[frame.function],
          namesake,
          profile.strings[module],
          profile.strings[frame.file],
          frame.line,
          category_of(frame),
          flags};
}

// Each distinct text once, on a line of its own.
class TextLines {
 public:
  uint32_t number_of(std::string_view text) {
    const auto [entry, is_new] = numbers_.try_emplace(text, numbers_.size());
    if (is_new) (lines += printable(text)) += '\n';
    return entry->second;
  }
  std::string lines;

 private:
  absl::flat_hash_map<std::string_view, uint32_t> numbers_;
};

}  // namespace

std::string pack_sites(std::span<PageRun> runs) {
  std::vector<std::pair<PageSite, uint32_t*>> places;
  for (PageRun& run : runs) {
    const Profile& profile = *run.profile;
    Table<FrameId, uint8_t> is_used(profile.frames.size());
    for (size_t stack = 1; stack < run.use.size(); ++stack) {
      if (run.use.at(stack) != kUnusedStack) is_used[profile.stacks.at(stack).frame] = 1;
    }
    // A comparison has already given each function a name of its own.
    const auto functions =
        runs.size() == 1 ? number_functions(profile) : Table<FrameId, uint32_t>(is_used.size());

    run.site_of.resize(is_used.size());
    for (size_t frame = 0; frame < is_used.size(); ++frame) {
      if (is_used.at(frame) == 0) continue;
      places.emplace_back(site_of_frame(profile, profile.frames.at(frame), functions.at(frame)),
                          &run.site_of.at(frame));
    }
  }
  std::sort(places.begin(), places.end(), [](const auto& a, const auto& b) { return a.first < b.first; });

  TextLines texts;
  FirstUseColumn text_numbers;
  RunColumn opens_function, lines, colours, flags;
  uint32_t count = 0;
  const PageSite* last = nullptr;
  for (const auto& [site, number] : places) {
    if (last == nullptr || site != *last) {
      opens_function.add(last == nullptr || site.name != last->name || site.namesake != last->namesake ? 1
                                                                                                       : 0);
      for (const std::string_view text : {site.name, site.module, site.file})
        text_numbers.add(texts.number_of(text));
      lines.add(site.line);
      colours.add(index_of(site.category) * kShades + shade_of(site.name));
      flags.add(site.flags);
      last = &site;
      ++count;
    }
    *number = count - 1;
  }
  std::string bytes;
  append_varint(bytes, count);
  bytes += text_numbers.bytes;
  for (RunColumn* column : {&opens_function, &lines, &colours, &flags}) bytes += column->finish();
  return bytes + texts.lines;
}

}  // namespace scorch::exporters
