#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include "reference.h"
#include "scorch/base/text.h"

namespace scorch::reference {
namespace {

struct Term {
  const char* name;
  const char* meaning;
};

struct Glossary {
  const char* title;
  std::vector<Term> terms;
};

constexpr std::string_view kIntroduction =
    "scorch record samples a program and leaves a profile, scorch.data, which the other commands read.\n"
    "They also read perf.data, perf script text and folded stacks, told apart by their content.\n"
    "Results go to standard output and messages to standard error.\n"
    "While a program is measured its streams are its own, so record and stat print to standard error.\n";

std::vector<Glossary> glossaries() {
  return {
      {"Exit status",
       {{"0", "Success. record and stat exit with the program's own status, or 128 + N after signal N."},
        {"1", "Failure."},
        {"2", "Wrong usage."},
        {"3", "diff --fail-above found a regression."},
        {"125", "record or stat itself failed."},
        {"126, 127", "The program to measure could not be run, or was not found."}}},
      {"Environment",
       {{"BROWSER", "The program with which view opens its page."},
        {"CLICKHOUSE_USER, CLICKHOUSE_PASSWORD", "The account in a store."},
        {"DEBUGINFOD_URLS",
         "The servers that --debuginfod asks. Only that option and a store's URL use the network."},
        {"NO_COLOR", "Turns colour off."},
        {"PERF_CPUID", "Choose events and metrics for this CPU model, as in perf."},
        {"SCORCH_SPOOL, SCORCH_SPOOL_MB", "Where slices wait for a store, and how much room they may take."},
        {"TMPDIR", "Where temporary files go."},
        {"XDG_CACHE_HOME", "Where unpacked debug info is kept, in place of ~/.cache."}}}};
}

std::string markdown_text(std::string_view text) { return backslashed(text, "|*<"); }

std::string roff_text(std::string_view text) {
  return "\\&" +
         absl::StrReplaceAll(
             std::string(text),
             {{"\\", "\\e"}, {"-", "\\-"}, {"'", "\\(aq"}, {"`", "\\(ga"}, {"~", "\\(ti"}, {"\n", "\n\\&"}});
}

void write_roff_term(std::string_view name, std::string_view meaning, Output& out) {
  out.print(".TP\n\\fB{}\\fR\n{}\n", roff_text(name), roff_text(meaning));
}

}  // namespace

void write_markdown(const Subcommands& all, Output& out) {
  out.print(
      "<!-- Made from the option tables in src/cli by: scripts/build update-docs -->\n"
      "# Command reference\n\n{}\n| Command | What it does |\n|---|---|\n",
      kIntroduction);
  for (const Subcommand& each : all) {
    out.print("| [{0}](#{0}) | {1} |\n", each.info.name, markdown_text(each.info.summary));
  }
  for (const auto& [info, command, options] : all) {
    out.print("\n## {}\n\n{}.\n\n```text\n{}\n```\n", info.name, markdown_text(info.summary),
              cli::usage_line(info, options));
    if (!options.empty()) out.write("\n| Option | Meaning |\n|---|---|\n");
    for (const cli::Option& option : options) {
      out.print("| `{}` | {} |\n", cli::option_label(option), markdown_text(cli::option_help(option)));
    }
    out.print("\nExamples:\n\n```text\n{}\n```\n", info.examples);
  }
  for (const Glossary& glossary : glossaries()) {
    out.print("\n## {}\n\n| | Meaning |\n|---|---|\n", glossary.title);
    for (const Term& term : glossary.terms) out.print("| `{}` | {} |\n", term.name, term.meaning);
  }
}

void write_man_page(const Subcommands& all, Output& out) {
  out.print(".TH SCORCH 1 \"\" \"scorch " SCORCH_VERSION
            "\" \"User Commands\"\n.nh\n.ad l\n"
            ".SH NAME\nscorch \\- a sampling profiler for Linux\n"
            ".SH SYNOPSIS\n\\fBscorch\\fR COMMAND [OPTIONS]\n.br\n"
            "\\fBscorch\\fR [COMMAND] \\fB\\-\\-help\\fR\n.br\n\\fBscorch \\-\\-version\\fR\n"
            ".SH DESCRIPTION\n{}\n",
            roff_text(trim(kIntroduction)));
  for (const Subcommand& each : all) write_roff_term(each.info.name, each.info.summary, out);
  out.write(".SH COMMANDS\n");
  for (const auto& [info, command, options] : all) {
    out.print(".SS {}\n{}.\n", roff_text(cli::usage_line(info, options)), roff_text(info.summary));
    for (const cli::Option& option : options) {
      write_roff_term(cli::option_label(option), cli::option_help(option), out);
    }
    out.print(".PP\nExamples:\n.RS 2\n.nf\n{}\n.fi\n.RE\n", roff_text(info.examples));
  }
  for (const Glossary& glossary : glossaries()) {
    out.print(".SH {}\n", absl::AsciiStrToUpper(glossary.title));
    for (const Term& term : glossary.terms) write_roff_term(term.name, term.meaning, out);
  }
  out.write(
      ".SH SEE ALSO\n.BR perf (1),\n.BR perf_event_open (2)\n.PP\n"
      "The manual is installed in share/doc/scorch; start with docs/guide.md.\n");
}

}  // namespace scorch::reference
