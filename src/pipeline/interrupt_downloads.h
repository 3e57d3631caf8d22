#pragma once

#include <csignal>

#include "scorch/elf/downloads.h"

namespace scorch::pipeline {

// For the time after sampling has ended. While it exists, a signal to stop ends the fetching of debug files,
// so that the profile is written at once with the names that are at hand.
class InterruptDownloads {
 public:
  InterruptDownloads() {
    struct sigaction action {};
    action.sa_handler = [](int) { elf::cancel_downloads(); };
    action.sa_flags = SA_RESTART;
    ::sigaction(SIGINT, &action, &interrupt_);
    ::sigaction(SIGTERM, &action, &terminate_);
  }
  InterruptDownloads(const InterruptDownloads&) = delete;
  InterruptDownloads& operator=(const InterruptDownloads&) = delete;
  ~InterruptDownloads() {
    ::sigaction(SIGINT, &interrupt_, nullptr);
    ::sigaction(SIGTERM, &terminate_, nullptr);
  }

 private:
  struct sigaction interrupt_ = {}, terminate_ = {};
};

}  // namespace scorch::pipeline
