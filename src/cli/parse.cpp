#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <cmath>

#include "command.h"
#include "scorch/base/output.h"
#include "scorch/base/text.h"

namespace scorch::cli {
namespace {

void store(std::string& target, const std::string& text, const Option&) { target = text; }
void store(std::vector<std::string>& target, const std::string& text, const Option&) {
  target.push_back(text);
}
void store(bool& target, const std::string&, const Option&) { target = true; }

template <class Number>
void store(Number& target, const std::string& text, const Option& option) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), target);
  const auto value = static_cast<double>(target);
  if (error != std::errc{} || end != text.data() + text.size() || !std::isfinite(value) || value < 0) {
    throw UsageError(formatted("{} takes a {}number that is not negative, not '{}'", option.names,
                               std::is_integral_v<Number> ? "whole " : "", text));
  }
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

}  // namespace

bool parse_arguments(const CommandInfo& info, Command& command, const std::vector<std::string>& arguments) {
  Options options;
  command.declare(options);
  CLI::App app{info.summary, formatted("scorch {}", info.name)};
  const std::string help = help_text(info, options);
  for (const Option& option : options) declare(app, option);
  if (info.measures_program) app.prefix_command();
  try {
    app.parse(std::vector<std::string>(arguments.rbegin(), arguments.rend()));
    command.program = app.remaining();
  } catch (const CLI::CallForHelp&) {
    Output out = Output::to_path("-");
    out.write(help);
    out.commit();
    return false;
  } catch (const CLI::Error& error) {
    throw UsageError(formatted("{}\nsee: scorch {} --help", error.what(), info.name));
  }
  if (command.program.empty()) return true;
  if (command.program[0] == "--") {
    command.program.erase(command.program.begin());
  } else if (command.program[0].starts_with('-')) {
    throw UsageError(formatted("unknown option {}\nsee: scorch {} --help", command.program[0], info.name));
  }
  return true;
}

}  // namespace scorch::cli
