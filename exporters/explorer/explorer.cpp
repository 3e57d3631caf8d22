#include "scorch/exporters/explorer.h"

#include <absl/strings/escaping.h>

#include "../gzip.h"
#include "scorch/analysis/waits.h"
#include "scorch/base/parallel.h"
#include "settings.h"
#include "thinning.h"

namespace scorch {
namespace {

constexpr std::string_view kPageStyle =
#include "explorer.css.inc"
    ;
constexpr std::string_view kPageScript =
#include "explorer.js.inc"
    ;

// The policy makes the browser hold the page to loading nothing.
constexpr std::string_view kPageHead = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
<title>scorch</title>
<style>)";

constexpr std::string_view kPageBody = R"(</style>
<body>
<p id="loading">Opening the profile…<noscript> This page needs JavaScript.</noscript></p>
)";

// `kept` holds the rows if the profile's own are too many.
void fit_run(exporters::PageRun& run, std::vector<Sample>& kept, size_t max_rows, size_t max_paths) {
  for (run.rows = run.profile->samples;; max_rows = run.rows.size() / 2) {
    const size_t before = run.rows.size();
    if (before > max_rows) run.rows = kept = exporters::thinned(*run.profile, max_rows);
    run.wakeups = wakeups_ending(*run.profile, run.rows);
    if (find_used_stacks(run) <= max_paths) return;
    if (before > max_rows && run.rows.size() >= before) {
      fail(
          "the profile has too many different stacks for a web page\nkeep a part of it, with --time, --pid "
          "or --focus");
    }
  }
}

}  // namespace

void write_explorer(std::span<const ExplorerRun> runs, const ExplorerOptions& options, Output& out) {
  std::vector<exporters::PageRun> packed(runs.size());
  std::vector<std::vector<Sample>> kept(runs.size());
  parallel_for(runs.size(), [&](size_t run) {
    packed[run].profile = &runs[run].selection->profile;
    fit_run(packed[run], kept[run], options.max_rows / runs.size(), options.max_paths / runs.size());
  });

  enum { kTree, kRows, kSites, kSettings, kParts };
  constexpr const char* kNames[kParts] = {"tree", "rows", "sites", "settings"};
  std::string parts[kParts];
  parallel_for(2, [&](size_t job) {
    if (job == 1) {
      parts[kSettings] = page_settings(runs, packed, options);
      return;
    }
    parts[kSites] = pack_sites(packed);
    parts[kTree] = pack_tree(packed);
  });
  parallel_for(kParts, [&](size_t part) {
    if (part == kRows) {
      for (const exporters::PageRun& run : packed) parts[part] += pack_rows(run);
    }
    parts[part] = absl::Base64Escape(exporters::gzip(parts[part]));
  });

  for (const std::string_view text : {kPageHead, kPageStyle, kPageBody}) out.write(text);
  for (size_t part = 0; part < kParts; ++part) {
    out.print("<script type=\"text/plain\" id=\"packed-{}\">", kNames[part]);
    out.write(parts[part]);
    out.write("</script>\n");
  }
  out.write("<script>\n");
  out.write(kPageScript);
  out.write("</script>\n</html>\n");
}

}  // namespace scorch
