#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>

#include "command.h"
#include "scorch/base/numbers.h"
#include "scorch/base/output.h"
#include "scorch/base/shell_word.h"
#include "scorch/base/text.h"

namespace scorch::cli {
namespace {

void store(std::string& target, const std::string& text, const Option&) { target = text; }
void store(std::vector<std::string>& target, const std::string& text, const Option&) {
  target.push_back(text);
}
void store(bool& target, const std::string&, const Option&) { target = true; }

void store(uint64_t& target, const std::string& text, const Option& option) {
  const auto value = parse_integer<uint64_t>(text);
  if (!value)
    throw UsageError(formatted("{} takes a whole number that is not negative, not '{}'", option.names, text));
  target = *value;
}

void store(double& target, const std::string& text, const Option& option) {
  target = parse_real(text).value_or(-1);
  if (target < 0)
    throw UsageError(formatted("{} takes a number that is not negative, not '{}'", option.names, text));
}

template <class Value>
void store(std::optional<Value>& target, const std::string& text, const Option& option) {
  store(target.emplace(), text, option);
}

void declare(CLI::App& app, const Option& option) {
  const auto store_all = [&option](const CLI::results_t& values) {
    for (const std::string& text : values)
      std::visit([&](auto* to) { store(*to, text, option); }, option.target);
    return true;
  };
  if (auto* const* flag = std::get_if<bool*>(&option.target)) {
    app.add_flag_callback(
        option.names, [to = *flag] { *to = true; }, option.help);
    return;
  }
  CLI::Option* added = app.add_option(option.names, store_all, option.help)->type_name(option.value_name);
  if (!option.repeats()) {
    if (!option.is_operand()) added->take_last();
  } else if (!option.is_operand()) {
    added->take_all();
  } else {
    added->expected(1, -1)->allow_extra_args();
  }
  if (!option.choices.empty()) added->transform(CLI::IsMember(option.choices, CLI::ignore_case));
  added->required(option.required);
}

std::string see_help(const CommandInfo& info) { return formatted("see: scorch {} --help", info.name); }

[[noreturn]] void refuse_word(const CommandInfo& info, const Options& options, const std::string& word) {
  if (word.starts_with('-') && word != "-") {
    std::vector<std::string_view> names;
    for (const Option& option : options) {
      for (const std::string_view name : split(option.names, ','))
        if (name.starts_with("--") && word.starts_with("--")) names.push_back(name);
    }
    const auto similar = similar_names(word, names, 1);
    throw UsageError(formatted("unknown option {}\n{}", word,
                               similar.empty() ? see_help(info) : "did you mean: " + similar[0]));
  }
  const bool has_input = std::any_of(options.begin(), options.end(),
                                     [](const Option& option) { return option.names == "-i,--input"; });
  throw UsageError(formatted("unexpected argument '{}'\n{}", word,
                             has_input ? "if it is the file to read, use: -i " + shell_word(word)
                                       : "usage: " + usage_line(info, options)));
}

// The usage line, and what each required option may be.
std::string what_is_required(const CommandInfo& info, const Options& options) {
  std::string text = "usage: " + usage_line(info, options);
  for (const Option& option : options) {
    if (option.required && !option.choices.empty())
      text += formatted("\n{}: {}", option.value_name, option_help(option));
  }
  return text;
}

}  // namespace

bool parse_arguments(const CommandInfo& info, Command& command, const std::vector<std::string>& arguments) {
  Options options;
  command.declare(options);
  CLI::App app{info.summary, formatted("scorch {}", info.name)};
  for (const Option& option : options) declare(app, option);
  if (info.measures_program) app.prefix_command();
  try {
    app.parse(std::vector<std::string>(arguments.rbegin(), arguments.rend()));
    command.program = app.remaining();
  } catch (const CLI::CallForHelp&) {
    // The options read so far have replaced their defaults.
    const std::unique_ptr<Command> fresh = info.make();
    Options defaults;
    fresh->declare(defaults);
    Output out = Output::to_path("-");
    out.write(help_text(info, defaults));
    out.commit();
    return false;
  } catch (const CLI::RequiredError& error) {
    throw UsageError(formatted("{}\n{}", error.what(), what_is_required(info, options)));
  } catch (const CLI::ExtrasError&) {
    std::vector<std::string> extras = app.remaining();
    std::erase(extras, "--");
    refuse_word(info, options, extras.empty() ? "--" : extras[0]);
  } catch (const CLI::Error& error) {
    throw UsageError(formatted("{}\n{}", error.what(), see_help(info)));
  }
  if (command.program.empty()) return true;
  if (command.program[0] == "--") {
    command.program.erase(command.program.begin());
  } else if (command.program[0].starts_with('-')) {
    refuse_word(info, options, command.program[0]);
  }
  return true;
}

}  // namespace scorch::cli
