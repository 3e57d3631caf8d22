#pragma once

#include <optional>
#include <string>

#include "scorch/views/screen.h"

namespace scorch {

// Takes over the terminal on standard output, and gives it back as it was: when destroyed, on a signal that
// kills, and while the process is stopped. Only one may exist at a time.
class LiveScreen {
 public:
  LiveScreen();
  LiveScreen(const LiveScreen&) = delete;
  LiveScreen& operator=(const LiveScreen&) = delete;
  ~LiveScreen();

  // Replaces what is shown with as many of the lines as fit.
  void show(std::string_view text);
  // Whether the window changed size, or the process was stopped and resumed, since the last show().
  bool needs_redrawing() const;
  // Never blocks.
  std::optional<char> next_key();

 private:
  Screen drawn_for_;
};

}  // namespace scorch
