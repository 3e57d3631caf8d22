#include <algorithm>
#include <span>

#include "listing.h"
#include "scorch/analysis/names.h"
#include "scorch/base/text.h"

namespace scorch {
namespace {

constexpr uint32_t kContextLines = 4;

void add_inlined_lines(const Listing& listing, const SiteCost& site, TextTable& table) {
  constexpr double kLeastShare = 0.01;
  uint64_t minor = 0;
  for (const InlinedCost& part : site.inlined) {
    if (!listing.options.whole && share_of(part.self, listing.costs.whole.total) < kLeastShare) {
      minor += part.self;
      continue;
    }
    const SourceLine place = listing.place_of(part.frame);
    const std::string name =
        replace_template_arguments(without_parameters(listing.profile.strings[part.frame.function]), 1, "<>");
    const std::string text = listing.files.line_text(place, part.frame.module);
    const std::string where =
        place.file.empty() ? "" : formatted(" at {}:{}", base_name(place.file), place.line);
    table.add(
        listing.row({.self = part.self}, "|",
                    formatted("    inlined {}{}{}{}", name, where, text.empty() ? "" : ":  ", trim(text))));
  }
  if (minor > 0 && minor < site.cost.self)
    table.add(listing.row({.self = minor}, "|", "    other inlined code"));
}

void add_line(const Listing& listing, const SiteCost& site, TextTable& table) {
  const SourceLine place = listing.place_of(site.frame);
  table.add(place.line == 0 ? listing.row(site.cost, "?", "(code that has no line)")
                            : listing.row(site.cost, std::to_string(place.line),
                                          listing.files.line_text(place, site.frame.module)));
  add_inlined_lines(listing, site, table);
}

// The sites are of one file, in order.
void add_file(const Listing& listing, std::span<const SiteCost> sites, TextTable& table) {
  const ModuleId module = sites[0].frame.module;
  const std::string file = listing.place_of(sites[0].frame).file;
  table.add_heading(file.empty() ? "no source file" : file);
  const size_t line_count = listing.files.line_count(file, module);
  const auto readable = [&](const SiteCost& site) {
    return site.frame.line > 0 && site.frame.line <= line_count;
  };

  std::vector<Cost> lines(line_count);
  size_t first = SIZE_MAX, last = 0;
  for (const SiteCost& site : sites) {
    if (!readable(site)) continue;
    lines[site.frame.line - 1] = site.cost;
    first = std::min<size_t>(first, site.frame.line);
    last = site.frame.line;
  }
  const std::vector<bool> shown = listing.entries_to_show(lines, kContextLines);
  auto site = std::find_if(sites.begin(), sites.end(), readable);
  const size_t end = last == 0 ? 0 : std::min(last + kContextLines, line_count);
  for (size_t line = first > kContextLines ? first - kContextLines : 1; line <= end; ++line) {
    if (site != sites.end() && site->frame.line == line) {
      add_line(listing, *site++, table);
    } else if (shown[line - 1]) {
      table.add(listing.row({}, std::to_string(line),
                            listing.files.line_text({file, static_cast<uint32_t>(line)}, module)));
    } else if (shown[line - 2]) {
      table.add(listing.row({}, "...", ""));
    }
  }
  for (const SiteCost& other : sites) {
    if (!readable(other)) add_line(listing, other, table);
  }
}

std::string_view remedy_for_lines(const Profile& profile, const Frame& frame) {
  if (frame.kind == FrameKind::Java) return "compile it without -g:none, and record again";
  if (frame.kind == FrameKind::Kernel)
    return "scorch reads no lines for the kernel; report --callers shows its calls";
  if (frame.kind != FrameKind::User) return "its runtime gave none; report --callers shows its calls";
  if (profile.modules[frame.module].build_id == StringId::Empty && profile.info.arch == Arch::Other)
    return "this kind of input seldom has any; record with scorch, or give it the perf.data";
  return "use --asm; or build with -g, or install the debug symbols, and record again";
}

}  // namespace

std::optional<TextTable> list_source(const Listing& listing) {
  const auto& sites = listing.costs.lines;
  if (std::all_of(sites.begin(), sites.end(), [](const SiteCost& site) { return site.frame.line == 0; })) {
    listing.files.note(
        formatted("the profile has no source lines for this function\n{}",
                  remedy_for_lines(listing.profile, sites.empty() ? Frame{} : sites[0].frame)));
    return std::nullopt;
  }
  TextTable table = Listing::table("line", "source");
  for (auto first = sites.begin(); first != sites.end();) {
    const auto end = std::find_if(first, sites.end(),
                                  [&](const SiteCost& site) { return site.frame.file != first->frame.file; });
    add_file(listing, {first, end}, table);
    first = end;
  }
  return table;
}

}  // namespace scorch
