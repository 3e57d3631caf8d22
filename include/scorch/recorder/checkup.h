#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace scorch::recorder {

struct Finding {
  enum class Verdict : uint8_t { Works, Limited, Refused };

  Verdict verdict = Verdict::Works;
  std::string topic;
  std::string text;  // what was found; each further line is a remedy
};

struct Checkup {
  std::vector<Finding> findings;
  bool has_bpf = false;
  bool has_perf_events = false;
  bool has_ptrace = false;
};

// Tries each thing that a recording can need, on this process and a child of its own. Changes nothing.
Checkup run_checkup();

}  // namespace scorch::recorder
