#include "command.h"
#include "scorch/base/format.h"
#include "scorch/base/text.h"

namespace scorch::cli {
namespace {

std::string default_text(const Option& option) {
  if (auto* const* text = std::get_if<std::string*>(&option.target)) return **text;
  if (auto* const* whole = std::get_if<uint64_t*>(&option.target))
    return **whole ? std::to_string(**whole) : "";
  if (auto* const* real = std::get_if<double*>(&option.target))
    return **real > 0 ? formatted("{:g}", **real) : "";
  return "";
}

// The label, then the help in a column of its own.
std::string help_row(std::string_view label, std::string_view help) {
  constexpr size_t kHelpColumn = 30;
  constexpr size_t kWidth = 100;
  std::string row;
  std::string line = formatted("  {:<{}}", label, kHelpColumn - 3);
  for (const std::string_view word : split(help, ' ')) {
    if (line.size() + word.size() >= kWidth) {
      row += line + '\n';
      line.assign(kHelpColumn - 1, ' ');
    }
    line += formatted(" {}", word);
  }
  return row + line + '\n';
}

}  // namespace

std::string usage_line(const CommandInfo& info, const Options& options) {
  std::string line = formatted("scorch {}", info.name);
  std::string operands;
  bool has_optional = false;
  for (const Option& option : options) {
    if (option.is_operand()) {
      const std::string word = option.names + (option.repeats() ? "..." : "");
      operands += option.required ? " " + word : formatted(" [{}]", word);
    } else if (option.required) {
      line += formatted(" {} {}", split(option.names, ',').back(), option.value_name);
    } else {
      has_optional = true;
    }
  }
  if (info.measures_program) operands += " [--] [PROGRAM [ARGUMENTS...]]";
  return line + (has_optional ? " [OPTIONS]" : "") + operands;
}

std::string option_label(const Option& option) {
  std::string label;
  for (const std::string_view name : split(option.names, ',')) {
    label += formatted("{}{}", label.empty() ? "" : ", ", name);
  }
  return option.value_name.empty() ? label : formatted("{} {}", label, option.value_name);
}

std::string option_help(const Option& option) {
  std::string notes;
  for (const std::string& choice : option.choices) notes += (notes.empty() ? "one of " : ", ") + choice;
  const std::string value = default_text(option);
  if (!value.empty() && option.help.find("default") == std::string::npos) {
    notes += formatted("{}default: {}", notes.empty() ? "" : "; ", value);
  }
  if (notes.empty()) return option.help;
  if (!option.help.ends_with(')')) return formatted("{} ({})", option.help, notes);
  return formatted("{}; {})", option.help.substr(0, option.help.size() - 1), notes);
}

std::string help_text(const CommandInfo& info, const Options& options) {
  std::string text = formatted("{}\n\nUsage: {}\n\n", info.summary, usage_line(info, options));
  for (const Option& option : options) text += help_row(option_label(option), option_help(option));
  text += help_row("-h, --help", "Print this help") + "\nExamples:\n";
  for (const std::string_view example : split(info.examples, '\n')) text += formatted("  {}\n", example);
  return text;
}

}  // namespace scorch::cli
