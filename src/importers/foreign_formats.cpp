#include <algorithm>

#include "scorch/base/error.h"
#include "scorch/base/text.h"
#include "scorch/importers/text.h"
#include "text_pipeline.h"

namespace scorch::importers {
namespace {

using namespace std::string_view_literals;

// A function's name can hold any word, so a mark counts only where its format puts it.
enum class MarkPlace : uint8_t { FileStart, LineStart, InJson, InMarkup };

struct ForeignFormat {
  MarkPlace place;
  std::string_view mark, name, remedy;
};

constexpr std::string_view kGiveSource = "give scorch the profile that it was made from";
constexpr std::string_view kGivePerfData = "give scorch the perf.data itself, or the output of perf script";
constexpr std::string_view kGiveBinaryPprof =
    "give scorch the binary profile; from Go, ask for it without ?debug=1";
constexpr std::string_view kRecordAgain = "record the program with: scorch record -- PROGRAM";
constexpr std::string_view kUnpack = "unpack it first; only gzip and zstd are read as they are";
constexpr std::string_view kFoldedFromBcc = "for folded stacks, which scorch reads, run the tool with -f";

// The first that matches is named.
constexpr ForeignFormat kForeignFormats[] = {
    {MarkPlace::FileStart, "\177ELF", "a program, not a profile",
     "to profile it, use: scorch record -- PROGRAM"},
    {MarkPlace::FileStart, "FLR\0"sv, "a Java Flight Recorder (JFR) file",
     "convert it to folded stacks, as with async-profiler's: jfrconv -o collapsed"},
    {MarkPlace::FileStart, "gmon\1", "gprof data", kRecordAgain},
    {MarkPlace::FileStart, "\0\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0"sv, "a gperftools CPU profile",
     "convert it with: pprof -proto PROGRAM FILE"},
    {MarkPlace::FileStart, "PK\3\4", "a zip archive", kUnpack},
    {MarkPlace::FileStart, "\3757zXZ", "compressed with xz", kUnpack},
    {MarkPlace::FileStart, "BZh9", "compressed with bzip2", kUnpack},
    {MarkPlace::InJson, "speedscope", "a speedscope file", kGiveSource},
    {MarkPlace::InJson, "\"callFrame\"", "a V8 .cpuprofile", kRecordAgain},
    {MarkPlace::InJson, "\"traceEvents\"", "a Chrome trace", kRecordAgain},
    {MarkPlace::InJson, "\"ph\"", "a Chrome trace", kRecordAgain},
    {MarkPlace::InJson, "\"attached_probes\"", "bpftrace's JSON", "run bpftrace without -f json"},
    {MarkPlace::InJson, "\"quality\"", "the JSON of a scorch report", kGiveSource},
    {MarkPlace::InJson, "\"meta\"", "a Firefox Profiler file", kGiveSource},
    {MarkPlace::InMarkup, "<html", "a web page", kGiveSource},
    {MarkPlace::InMarkup, "<svg", "an SVG picture", kGiveSource},
    {MarkPlace::LineStart, "--- Execution profile ---", "async-profiler's text summary",
     "for folded stacks, which scorch reads, run async-profiler with: -o collapsed"},
    {MarkPlace::LineStart, "# Overhead ", "the output of perf report", kGivePerfData},
    {MarkPlace::LineStart, "# Children ", "the output of perf report", kGivePerfData},
    {MarkPlace::LineStart, "# Total Lost Samples:", "the output of perf report", kGivePerfData},
    {MarkPlace::LineStart, "Percent |", "the output of perf annotate", kGivePerfData},
    {MarkPlace::LineStart, "Performance counter stats for", "the output of perf stat, with no stacks",
     kRecordAgain},
    {MarkPlace::LineStart, "quality:  ", "the output of scorch report", kGiveSource},
    {MarkPlace::LineStart, "Showing nodes accounting for", "a table that pprof printed", kGiveSource},
    {MarkPlace::LineStart, "-----------+-----------", "the output of pprof -traces", kGiveSource},
    {MarkPlace::LineStart, "PeriodType: ", "the output of pprof -raw", kGiveSource},
    {MarkPlace::LineStart, "heap profile: ", "a pprof heap profile in text form", kGiveBinaryPprof},
    {MarkPlace::LineStart, "goroutine profile: ", "a pprof goroutine profile in text form", kGiveBinaryPprof},
    {MarkPlace::LineStart, "cycles/second=", "a pprof contention profile in text form", kGiveBinaryPprof},
    {MarkPlace::LineStart, "heap_v2/", "a jemalloc heap profile", "convert it with: jeprof --collapsed"},
    {MarkPlace::LineStart, "# callgrind format", "a callgrind profile", kRecordAgain},
    {MarkPlace::LineStart, "events: Ir", "a callgrind or cachegrind profile", kRecordAgain},
    {MarkPlace::LineStart, "time_unit: ", "a massif heap profile", kRecordAgain},
    {MarkPlace::LineStart, "Flat profile:", "the output of gprof", kRecordAgain},
    {MarkPlace::LineStart, "ncalls  tottime", "the output of Python's cProfile", kRecordAgain},
    {MarkPlace::LineStart, "Full thread dump ", "a Java thread dump",
     "record the JVM with: scorch record -p PID"},
    {MarkPlace::LineStart, "v8-version,", "a V8 log", kRecordAgain},
    {MarkPlace::LineStart, "waker:  ", "the output of bcc's wakeuptime or offwaketime", kFoldedFromBcc},
    {MarkPlace::LineStart, "Attaching to kernel allocators", "the output of bcc's memleak", kRecordAgain},
    {MarkPlace::LineStart, "Attaching to pid ", "the output of bcc's memleak", kRecordAgain},
};

std::vector<std::string_view> first_lines(std::string_view text) {
  constexpr size_t kMostLines = 100;
  std::vector<std::string_view> lines;
  while (!text.empty() && lines.size() < kMostLines) lines.push_back(take_line(text));
  return lines;
}

// "            sort  4321 ": a name aligned to the right, then numbers alone. It would pass for a folded
// stack.
bool is_script_line_without_frame(std::string_view line) {
  constexpr size_t kCommWidth = 16;
  if (line.ends_with('\r')) line.remove_suffix(1);
  return line.size() > kCommWidth + 1 && line.front() == ' ' && line.back() == ' ' &&
         line[kCommWidth - 1] != ' ' && line[kCommWidth] == ' ' && line.find(';') == line.npos &&
         line.find_first_not_of("0123456789/[] ", kCommWidth) == line.npos;
}

}  // namespace

void refuse_foreign_format(std::string_view start) {
  const std::string_view text = trim(without_byte_order_mark(start));
  const std::string_view inside =
      trim(text.substr(text.starts_with('{') || text.starts_with('[') ? 1 : text.size()));
  const bool is_json = inside.starts_with('"') || inside.starts_with('{');
  const bool is_markup = text.starts_with("<?xml") || text.starts_with("<!") || text.starts_with("<svg ") ||
                         text.starts_with("<html");
  const std::vector<std::string_view> lines = first_lines(without_byte_order_mark(start));
  const auto has = [&](const ForeignFormat& format) {
    if (format.place == MarkPlace::FileStart) return start.starts_with(format.mark);
    if (format.place == MarkPlace::LineStart) {
      return std::any_of(lines.begin(), lines.end(), [&](std::string_view line) {
        return without_leading_blanks(line).starts_with(format.mark);
      });
    }
    return (format.place == MarkPlace::InJson ? is_json : is_markup) && text.find(format.mark) != text.npos;
  };
  for (const ForeignFormat& format : kForeignFormats) {
    if (has(format)) fail("it is {}, which scorch does not read\n{}", format.name, format.remedy);
  }
  if (is_json) fail("it is JSON, which scorch does not read\n{}", kRecordAgain);
  if (!lines.empty() && std::all_of(lines.begin(), lines.end(), is_script_line_without_frame))
    fail("it is perf script output with no frames\nadd ip,sym,dso to its -F columns");
}

}  // namespace scorch::importers
