#include "short_command.h"

#include <algorithm>
#include <array>

#include "scorch/base/secrets.h"
#include "scorch/base/text.h"

namespace scorch::recorder {
namespace {

constexpr size_t kMostOperands = 3;
constexpr size_t kMostCommandBytes = 120;

bool names_an_output(std::string_view option) {
  constexpr std::array<std::string_view, 9> kOptions{"-o",  "--output", "-MF",      "-MT",    "-MQ",
                                                     "-MD", "-MMD",     "-include", "-plugin"};
  return std::ranges::count(kOptions, option) != 0;
}

std::string program_and_files(const std::vector<std::string_view>& words,
                              const std::function<bool(std::string_view)>& is_input) {
  std::string text(base_name(words[0]));
  std::vector<std::string_view> names;
  for (size_t i = 1; i < words.size(); ++i) {
    const std::string_view name = base_name(words[i]);
    // -MD takes a file only as the compiler proper is given it, and -MD main.c is what people type.
    const bool is_output =
        names_an_output(words[i - 1]) && (!words[i - 1].ends_with('D') || name.ends_with(".d"));
    if (name.empty() || words[i].starts_with('-') || is_output || std::ranges::count(names, name) != 0 ||
        !is_input(words[i]))
      continue;
    if (names.size() == kMostOperands) return text + " ...";
    text.append(" ").append(names.emplace_back(name));
  }
  return text;
}

}  // namespace

ShortCommand shorten_command(std::string_view command_line,
                             const std::function<bool(std::string_view)>& is_input) {
  std::vector<std::string_view> words = split(command_line, '\0');
  std::erase_if(words, [](std::string_view word) { return trim(word).empty(); });
  if (words.empty()) return {};
  ShortCommand command;
  const std::string_view first = trim(words[0]);
  if (first.find(' ') == std::string_view::npos || is_input(first)) {
    command.text = program_and_files(words, is_input);
  } else if (first.starts_with('/') || first.starts_with("./")) {
    // Some programs only join their arguments with spaces.
    command.text = program_and_files(split(first, ' '), is_input);
  } else {
    // Others add them to their title.
    command = {without_secrets(first.substr(0, std::min(first.find(" -"), first.find(" /")))), true};
  }
  command.text = printable(std::string_view(command.text).substr(0, kMostCommandBytes));
  return command;
}

std::string lasting_title(std::string_view older, std::string_view newer) {
  const auto old_words = split(older, ' '), new_words = split(newer, ' ');
  const auto [old_end, new_end] = std::ranges::mismatch(old_words, new_words);
  if (new_end - new_words.begin() < 2) return std::string(newer);
  return {newer.data(), std::prev(new_end)->data() + std::prev(new_end)->size()};
}

}  // namespace scorch::recorder
