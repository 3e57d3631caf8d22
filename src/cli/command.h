#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace scorch::cli {

inline constexpr char kDefaultFile[] = "scorch.data";

// One flag, option or operand, as data: only parse.cpp compiles CLI11, and the manual is made from these.
struct Option {
  // A bool is a flag. A vector is an option that may repeat, or an operand that takes the rest.
  using Target = std::variant<bool*, std::string*, uint64_t*, double*, std::optional<std::string>*,
                              std::optional<uint64_t>*, std::optional<double>*, std::vector<std::string>*>;

  std::string names;       // "-F,--freq", or "FUNCTION" for an operand
  Target target;           // holds the default
  std::string value_name;  // "HZ"; empty for flags and operands
  std::string help;
  std::vector<std::string> choices = {};
  bool required = false;

  bool is_operand() const { return !names.starts_with('-'); }
  bool is_flag() const { return std::holds_alternative<bool*>(target); }
  bool repeats() const { return std::holds_alternative<std::vector<std::string>*>(target); }
};

using Options = std::vector<Option>;

class Command {
 public:
  virtual ~Command() = default;
  virtual void declare(Options& options) = 0;
  // Returns the exit status. Throws Error or UsageError, which main prints.
  virtual int run() = 0;

  // For a command that measures a program: every word from the first operand or "--" on.
  std::vector<std::string> program;
};

struct CommandInfo {
  int rank;  // position in the help
  const char* name;
  const char* summary;
  const char* examples;  // one command a line
  // It takes a program to run, so its own failures exit with 125.
  bool measures_program = false;
  std::unique_ptr<Command> (*make)() = nullptr;
};

// Every subcommand, by rank.
std::vector<CommandInfo>& commands();
void add_command(const CommandInfo& info);

// Each subcommand's file defines one of these.
template <class Concrete>
struct Registration {
  explicit Registration(CommandInfo info) {
    info.make = []() -> std::unique_ptr<Command> { return std::make_unique<Concrete>(); };
    add_command(info);
  }
};

// Fills in the command's options. Returns false after printing the help. Throws UsageError.
bool parse_arguments(const CommandInfo& info, Command& command, const std::vector<std::string>& arguments);

// "scorch diff [OPTIONS] BEFORE AFTER"
std::string usage_line(const CommandInfo& info, const Options& options);
// "-F, --freq HZ"
std::string option_label(const Option& option);
// The help, with the choices and the default. Only right before the arguments are parsed.
std::string option_help(const Option& option);
// What --help prints.
std::string help_text(const CommandInfo& info, const Options& options);

// Prints "scorch: " and the message to standard error, with its later lines indented.
void say(std::string_view message);

}  // namespace scorch::cli
