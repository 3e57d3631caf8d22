#pragma once

#include <absl/container/flat_hash_set.h>

#include "code_space.h"
#include "scorch/unwind/rule.h"
#include "x86_frames.h"

namespace scorch::runtimes::v8 {

// Whose code an address is in.
enum class Place { Native, Builtin, Generated };

// What one frame of the machine was running.
struct Running {
  enum class What { Machinery, Functions, RegExp, WebAssembly, Unknown };

  What what = What::Machinery;
  std::vector<Position> positions;  // innermost first
};

// Steps over V8's frames on x86-64. They are all linked by rbp, so the hard parts are to name them, and to
// know whether interrupted code has a frame yet.
class Stepper {
 public:
  using PlaceOf = std::function<Place(uint64_t pc)>;
  Stepper(TargetReader::Read read, Layout layout) : heap_(std::move(read), std::move(layout)) {}
  Stepper(const Stepper&) = delete;
  Stepper& operator=(const Stepper&) = delete;

  // Call when a sample is later than the last call.
  void next_round() { heap_.next_round(); }

  // Says what the frame runs, and turns the registers into its caller's, or else says why it cannot.
  std::optional<StackEnd> step(Registers& registers, unwind::StackView stack, bool is_interrupted,
                               const PlaceOf& place_of, Running& running);

 private:
  struct Frame;
  // These give no answer if the code cannot be read.
  std::optional<bool> step_frameless(Frame& frame, const PlaceOf& place_of);
  std::optional<bool> is_return_address(uint64_t pc, const PlaceOf& place_of);
  bool is_builtins_frame(const Frame& frame);

  void name_baseline(const Code& code, const Frame& frame, bool has_frame, Running& running);
  void name_by_slots(const Frame& frame, const PlaceOf& place_of, Running& running);
  void find_baseline_line(const Frame& frame, const Bytecode& bytecode, const PlaceOf& place_of,
                          Position& position);

  Heap heap_;
  Instructions instructions_{heap_};
  Functions functions_{heap_};
  CodeSpace code_space_{heap_, functions_};
  absl::flat_hash_set<uint64_t>
      interpreter_returns_;  // where the interpreter calls the handlers of bytecodes
};

}  // namespace scorch::runtimes::v8
