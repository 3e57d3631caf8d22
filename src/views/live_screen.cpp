#include "scorch/views/live_screen.h"

#include <poll.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>

#include "scorch/base/files.h"
#include "scorch/base/text.h"

namespace scorch {
namespace {

// The alternate screen, with no cursor and no wrapping of lines; and back.
constexpr std::string_view kEnterScreen = "\x1b[?1049h\x1b[?25l\x1b[?7l";
constexpr std::string_view kLeaveScreen = "\x1b[0m\x1b[?7h\x1b[?25h\x1b[?1049l";

// Signal handlers can reach only globals.
termios saved_modes;
bool has_keyboard = false;
std::atomic<bool> was_resumed = false;

void take_terminal() {
  termios modes = saved_modes;
  modes.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO);
  modes.c_cc[VMIN] = 0;
  modes.c_cc[VTIME] = 0;
  if (has_keyboard) tcsetattr(STDIN_FILENO, TCSANOW, &modes);
  write_all(STDOUT_FILENO, kEnterScreen);
}

void release_terminal() {
  if (has_keyboard) tcsetattr(STDIN_FILENO, TCSANOW, &saved_modes);
  write_all(STDOUT_FILENO, kLeaveScreen);
}

void set_handler(int number, void (*handler)(int)) {
  struct sigaction action {};
  action.sa_handler = handler;
  action.sa_flags = SA_NODEFER | SA_RESTART;
  sigaction(number, &action, nullptr);
}

// Lets the signal do what it would have done. Only a stop comes back from that.
void release_around_signal(int number) {
  const int saved_errno = errno;
  release_terminal();
  set_handler(number, SIG_DFL);
  raise(number);
  set_handler(number, release_around_signal);
  take_terminal();
  was_resumed = true;
  errno = saved_errno;
}

// Signals that someone else handles or ignores do not end the process here, and are left alone.
void replace_handlers(void (*from)(int), void (*to)(int)) {
  constexpr int kHarmless[] = {SIGCHLD, SIGCONT, SIGURG, SIGWINCH, SIGTTIN, SIGTTOU};
  for (int number = 1; number < NSIG; ++number) {
    struct sigaction current {};
    if (std::count(std::begin(kHarmless), std::end(kHarmless), number) > 0) continue;
    if (sigaction(number, nullptr, &current) == 0 && current.sa_handler == from) set_handler(number, to);
  }
}

}  // namespace

LiveScreen::LiveScreen() {
  has_keyboard = tcgetattr(STDIN_FILENO, &saved_modes) == 0;
  replace_handlers(SIG_DFL, release_around_signal);
  take_terminal();
}

LiveScreen::~LiveScreen() {
  release_terminal();
  replace_handlers(release_around_signal, SIG_DFL);
}

void LiveScreen::show(std::string_view text) {
  was_resumed = false;
  drawn_for_ = Screen::of(STDOUT_FILENO);
  const auto lines = split(text, '\n');
  std::string page = "\x1b[H";
  for (size_t i = 0; i < std::min(lines.size(), drawn_for_.lines); ++i) {
    page.append(i > 0 ? "\n" : "").append("\x1b[2K").append(lines[i]);
  }
  if (lines.size() < drawn_for_.lines) page += "\x1b[J";
  write_all(STDOUT_FILENO, page);
}

bool LiveScreen::needs_redrawing() const {
  const Screen now = Screen::of(STDOUT_FILENO);
  return was_resumed || now.columns != drawn_for_.columns || now.lines != drawn_for_.lines;
}

std::optional<char> LiveScreen::next_key() {
  pollfd keyboard{STDIN_FILENO, POLLIN, 0};
  char key = 0;
  if (has_keyboard && poll(&keyboard, 1, 0) > 0 && read(STDIN_FILENO, &key, 1) == 1) return key;
  return std::nullopt;
}

}  // namespace scorch
