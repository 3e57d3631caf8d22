#include <csignal>
#include <new>

#include "command.h"
#include "scorch/base/heap.h"
#include "scorch/base/mapped_file.h"
#include "scorch/base/output.h"
#include "scorch/base/text.h"

namespace scorch::cli {
namespace {

constexpr int kFailed = 1;
constexpr int kWrongUsage = 2;
constexpr int kMeasuringFailed = 125;

void print_overview(Output& out) {
  out.write("scorch: a sampling profiler for Linux\n\nUsage: scorch COMMAND [OPTIONS]\n\nCommands:\n");
  for (const CommandInfo& info : commands()) out.print("  {:<12}{}\n", info.name, info.summary);
  out.write(
      "\nExamples:\n  scorch record -- ./app\n  scorch view\n  scorch flame -o flame.svg\n  scorch report\n\n"
      "scorch COMMAND --help lists a command's options.\n");
  out.commit();
}

const CommandInfo& find_command(std::string_view name) {
  std::vector<std::string_view> names;
  for (const CommandInfo& info : commands()) {
    if (name == info.name) return info;
    names.emplace_back(info.name);
  }
  const auto similar = similar_names(name, names, 1);
  throw UsageError(formatted("'{}' is not a scorch command\n{}", name,
                             similar.empty() ? "see: scorch --help" : "did you mean: scorch " + similar[0]));
}

int dispatch(std::vector<std::string> words, bool& measures_program) {
  if (words.empty()) {
    Output out{STDERR_FILENO, "standard error"};
    print_overview(out);
    return kWrongUsage;
  }
  if (words[0] == "help" && words.size() > 1) words = {words[1], "--help"};
  Output out = Output::to_path("-");
  if (words[0] == "--help" || words[0] == "-h" || words[0] == "help") {
    print_overview(out);
    return 0;
  }
  if (words[0] == "--version" || words[0] == "version") {
    out.write("scorch " SCORCH_VERSION "\n");
    out.commit();
    return 0;
  }
  const CommandInfo& info = find_command(words[0]);
  measures_program = info.measures_program;
  if (!info.measures_program && words[0] != "top") prepare_heap_for_bulk_work();
  const auto command = info.make();
  return parse_arguments(info, *command, {words.begin() + 1, words.end()}) ? command->run() : 0;
}

// A handler, unlike SIG_IGN, is not inherited by the programs that scorch runs.
void turn_into_write_error(int signal) {
  struct sigaction action {};
  if (::sigaction(signal, nullptr, &action) != 0 || action.sa_handler == SIG_IGN) return;
  action.sa_handler = [](int) {};
  ::sigaction(signal, &action, nullptr);
}

}  // namespace
}  // namespace scorch::cli

int main(int argc, char** argv) {
  using namespace scorch;
  using namespace scorch::cli;
  turn_into_write_error(SIGPIPE);
  turn_into_write_error(SIGXFSZ);
  read_zeros_from_truncated_files();
  bool measures_program = false;
  int status = kFailed;
  try {
    return dispatch({argv + 1, argv + argc}, measures_program);
  } catch (const ClosedPipe&) {
    return 0;
  } catch (const UsageError& error) {
    say(error.what());
    status = kWrongUsage;
  } catch (const std::bad_alloc&) {
    say("out of memory");
  } catch (const std::exception& error) {
    say(error.what());
  }
  return measures_program ? kMeasuringFailed : status;
}
