#include "reader_options.h"

#include <unistd.h>

#include <cmath>

#include "resolve_file.h"
#include "scorch/analysis/presentation.h"
#include "scorch/base/error.h"
#include "scorch/base/numbers.h"
#include "scorch/base/suggestion.h"

namespace scorch::cli {
namespace {

std::vector<int32_t> parse_id_lists(const char* option, const std::vector<std::string>& lists) {
  std::vector<int32_t> ids;
  for (const std::string& list : lists) {
    for (const std::string_view text : split(list, ',')) {
      const auto id = parse_integer<int32_t>(trim(text));
      if (!id || *id < 0)
        throw UsageError(formatted("{} takes numbers with commas between, not '{}'", option, list));
      ids.push_back(*id);
    }
  }
  return ids;
}

std::optional<uint64_t> parse_time_bound(std::string_view text, uint64_t if_blank) {
  if (text.empty()) return if_blank;
  const double seconds = parse_real(text).value_or(-1);
  if (seconds < 0) return std::nullopt;
  // Much more would overflow llround. UINT64_MAX itself means that there is no end.
  return seconds > 9e9 ? UINT64_MAX - 1 : static_cast<uint64_t>(std::llround(seconds * 1e9));
}

void parse_time_range(const std::string& text, Filter& filter) {
  const auto bounds = split(text, ',');
  filter.from_ns = parse_time_bound(trim(bounds.empty() ? "" : bounds.front()), 0).value_or(UINT64_MAX);
  filter.until_ns = bounds.size() == 2 ? parse_time_bound(trim(bounds.back()), UINT64_MAX).value_or(0) : 0;
  if (filter.from_ns >= filter.until_ns) {
    throw UsageError(
        formatted("--time takes a start and a later end, in seconds, not '{}'\nfor example: --time 1.5,3 or "
                  "--time 2, or --time ,0.5",
                  text));
  }
}

Selection select_one_of_several(Profile profile, Filter wanted, const std::string& path) {
  wanted.keep_other_events = wanted.may_leave_nothing = true;
  try {
    Selection selection = apply_filter(std::move(profile), wanted);
    for (const std::string& warning : selection.warnings) say(path + ": " + warning);
    return selection;
  } catch (const UsageError&) {
    throw;
  } catch (const Error& error) {
    fail("{}: {}", path, error.what());
  }
}

}  // namespace

void name_other_events(const Selection& selection) {
  std::vector<std::string> others;
  for (size_t index = 0; index < selection.unfiltered.size(); ++index) {
    if (index == index_of(selection.event) || selection.unfiltered.at(index) == EventSum{}) continue;
    others.push_back(printable(selection.profile.events.at(index).name));
  }
  if (others.empty()) return;
  say(formatted("showing {}; choose another with --event: {}",
                printable(selection.profile.events[selection.event].name), comma_list(others)));
}

void ReaderOptions::declare(Options& options) {
  options.push_back({"-i,--input", &input_, "FILE",
                     "A profile, capture, perf.data, pprof file, or stacks as text; - is standard input "
                     "(default: scorch.data)"});
  declare_filters(options);
}

void ReaderOptions::declare_filters(Options& options) {
  options.insert(
      options.end(),
      {
          {"-e,--event", &filter_.event, "NAME", "The event to use (default: the first that has samples)"},
          {"--pid", &pids_, "PIDS", "Keep only these processes"},
          {"--tid", &tids_, "TIDS", "Keep only these threads"},
          {"--comm,--comms", &comms_, "NAMES", "Keep only threads or processes with these names"},
          {"--time", &time_, "A,B", "Keep only the samples from A to B, in seconds from the start"},
          {"--focus", &filter_.focus, "REGEX", "Keep only stacks with a function that matches"},
          {"--ignore", &filter_.ignore, "REGEX", "Drop stacks with a function that matches"},
          {"--no-inline", &filter_.hide_inlined, "", "Count inlined functions as part of their host"},
          {"--runtime-frames", &filter_.runtime_frames, "", kRuntimeFramesHelp},
          {"--collapse-recursion", &filter_.collapse_recursion, "",
           "Show a run of recursive calls as one frame"},
          {"--merge-threads", &filter_.merge_threads, "", "Treat the threads of a process as one"},
      });
  store_.declare(options);
  declare_binary_search(options, symfs_, debuginfod_);
}

Filter ReaderOptions::filter() const {
  Filter filter = filter_;
  filter.pids = parse_id_lists("--pid", pids_);
  filter.tids = parse_id_lists("--tid", tids_);
  for (const std::string& list : comms_) {
    // A name may itself hold a comma.
    filter.comms.push_back(list);
    if (list.find(',') == std::string::npos) continue;
    for (const std::string_view name : split(list, ',')) filter.comms.emplace_back(name);
  }
  if (time_) parse_time_range(*time_, filter);
  return filter;
}

Profile ReaderOptions::load(const std::string& path) const {
  Loaded loaded = load_showing_progress(path, {.symfs = symfs_, .debuginfod = debuginfod_}, store_.query());
  for (const std::string& warning : loaded.warnings) say(warning);
  return std::move(loaded.profile);
}

Selection ReaderOptions::read() const { return read(filter()); }

std::pair<Selection, Filter> ReaderOptions::read_unshaped() const {
  Filter whole = filter();
  whole.keep_other_events = whole.runtime_frames = true;
  whole.hide_inlined = whole.collapse_recursion = false;
  return {read(whole), filter()};
}

Selection ReaderOptions::read(const Filter& wanted) const {
  check_inputs({input_});
  if (input_ == kDefaultFile && ::access(kDefaultFile, F_OK) != 0 && errno == ENOENT) {
    fail("there is no {} in this folder\n{}", kDefaultFile,
         ::access("perf.data", F_OK) == 0
             ? "to read perf's recording, add: -i perf.data"
             : "make one with: scorch record -- ./app, or name another file with -i");
  }
  Selection selection = apply_filter(load(input_), wanted);
  for (const std::string& warning : selection.warnings) say(warning);
  if (!wanted.event && !wanted.keep_other_events) name_other_events(selection);
  return selection;
}

std::pair<Selection, Selection> ReaderOptions::read_to_compare(const std::string& before,
                                                               const std::string& after) const {
  const Filter wanted = filter();
  Profile earlier = load(before), later = load(after);
  settle_names(earlier, later);
  return {select_one_of_several(std::move(earlier), wanted, before),
          select_one_of_several(std::move(later), wanted, after)};
}

Selection ReaderOptions::read_to_merge(const std::string& path) const {
  Filter wanted = filter();
  wanted.as_stored = true;
  return select_one_of_several(load(path), wanted, path);
}

}  // namespace scorch::cli
