#include "page_options.h"

#include "scorch/base/text.h"
#include "scorch/views/page_parts.h"

namespace scorch::cli {

bool names_a_page(const std::string& path) {
  const std::string name = lower_case(path);
  return name.ends_with(".html") || name.ends_with(".htm");
}

void write_page_of(Profile profile, const std::string& name, const std::string& path) {
  const Selection selection =
      apply_filter(std::move(profile), {.keep_other_events = true, .runtime_frames = true});
  Output out = Output::to_path(path);
  const PageOptions::Input inputs[] = {{selection, name}};
  PageOptions().write(inputs, ReaderOptions(), out);
}

void PageOptions::declare(Options& options) {
  options.push_back(
      {"--with-source", &with_source, "", "Put the sampled functions' source code in an .html output"});
  options.push_back({"--source", &source_folders, "DIR", "Look for source files in this folder first"});
}

void PageOptions::refuse_source() const {
  if (with_source)
    throw UsageError("only the explorer has a place for source code\ngive -o a name that ends in .html");
}

void PageOptions::write(std::span<const Input> inputs, const ReaderOptions& reader, Output& out) const {
  AnnotateOptions places{.source_folders = source_folders};
  if (!reader.symfs().empty()) places.search.roots.insert(places.search.roots.begin(), reader.symfs());
  std::vector<ExplorerRun> runs;
  for (const auto& [selection, path] : inputs) {
    runs.push_back({&selection, path == "-" ? "standard input" : path, remedies_text(selection)});
    if (with_source) runs.back().source = read_source_excerpts(selection.profile, places);
  }
  write_explorer(runs, explorer, out);
  out.commit();
}

void PageOptions::read_and_write(const ReaderOptions& reader, const std::string& path) {
  const auto [selection, asked] = reader.read_unshaped();
  if (explorer.start.contains("view") && !selection.profile.info.timed) {
    fail(
        "the page's chart needs the samples' times, and this input has none\nleave out --chart, or end the "
        "name in .svg");
  }
  if (asked.hide_inlined) explorer.start["inlined"] = "no";
  if (asked.collapse_recursion) explorer.start["recursion"] = "no";
  if (asked.runtime_frames) explorer.start["runtime"] = "yes";
  Output out = Output::to_path(path);
  const Input inputs[] = {{selection, reader.input()}};
  write(inputs, reader, out);
}

}  // namespace scorch::cli
