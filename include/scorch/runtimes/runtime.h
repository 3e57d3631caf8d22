#pragma once

// What a language runtime gives the live unwinder. A runtime is one folder that implements these, and one row
// in src/runtimes/registry.cpp. All calls are on the pipeline's thread, some milliseconds after the sample,
// and possibly after the process has gone.

#include <memory>
#include <optional>
#include <vector>

#include "scorch/capture/chain.h"
#include "scorch/capture/records.h"
#include "scorch/capture/stack_requests.h"
#include "scorch/elf/elf_file.h"
#include "scorch/unwind/address_space.h"

namespace scorch::runtimes {

struct MixedFrame {
  capture::ChainWord word{0};
  uint64_t sp = 0;  // the stack pointer in this frame, whose locals lie from here up to its caller's
};
using MixedStack = std::vector<MixedFrame>;  // leaf first

// The frame that a walk has reached.
struct Cursor {
  Registers registers;
  unwind::StackView stack;
  bool interrupted = true;  // its pc is where it was stopped, and not a return address
};

// The process that a runtime runs in. It outlives the Runtime.
class Host {
 public:
  virtual ~Host() = default;
  virtual int32_t pid() const = 0;
  // Reads the process's memory as it is now. Fills the whole span, or gives false.
  virtual bool read(uint64_t address, std::span<std::byte> into) = 0;
  // Its mappings at the time of the sample in hand.
  virtual const unwind::AddressSpace& space() const = 0;
  // The id for ChainWord::script. It lasts as long as the Runtime; the one in `function` is ignored.
  virtual uint32_t function_id(const capture::ScriptFunction& function) = 0;
  // Names the thread, from the sample in hand on.
  virtual void name_thread(capture::Task task, std::string_view name) = 0;
  // Tells the user "cause\nremedy", once however often it is said.
  virtual void note(std::string_view text) = 0;
  // Asks the sampler for Sample::runtime_state with each sample of this process.
  virtual void request_state(std::shared_ptr<const capture::Interpreter> interpreter) = 0;
  // For other needs of the sampler. Null if there is none.
  virtual capture::StackRequests* requests() { return nullptr; }
};

// A runtime in one process. An Error from step() cuts the stack there; one from finish() must leave it whole.
class Runtime {
 public:
  virtual ~Runtime() = default;

  virtual void begin(const capture::Sample& /*sample*/) {}

  // Whether the frame at this address is for step() to leave. `in_binary` is false for generated code.
  virtual bool owns(uint64_t /*pc*/, bool /*in_binary*/) { return false; }
  // Appends the frames that the cursor's stands for, innermost first, and moves the cursor to its caller. Or
  // says why the stack ends there.
  virtual std::optional<StackEnd> step(Cursor& /*cursor*/, MixedStack& /*frames*/) {
    return StackEnd::NoUnwindInfo;
  }

  // The walk is over. Puts frames that live outside the stack in their places, and marks machinery.
  virtual void finish(const capture::Sample& /*sample*/, MixedStack& /*frames*/, StackEnd& /*end*/) {}
};

// One binary of a runtime: what can be learnt of it from the file alone.
class Build {
 public:
  virtual ~Build() = default;
  // For each process that maps the binary or inherits it by fork, perhaps before the runtime has started up.
  // `bias` plus an image address is a run-time address. The Build outlives the result, which may be null.
  virtual std::unique_ptr<Runtime> attach(Host& host, uint64_t bias) const = 0;
};

// Null if the file is no runtime's. It is asked once of every binary, so it must refuse the others quickly.
std::shared_ptr<const Build> recognise(const elf::ElfFile& file, std::string_view path);

}  // namespace scorch::runtimes
