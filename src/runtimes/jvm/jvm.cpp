#include "jvm.h"

#include <elf.h>

#include "../address_ranges.h"
#include "scorch/base/clock.h"
#include "scorch/base/files.h"
#include "scorch/base/text.h"
#include "scorch/elf/symbol_lookup.h"
#include "stepper.h"

namespace scorch::runtimes::jvm {
namespace {

using capture::ChainWord;

struct HotSpotBuild final : Build {
  std::unique_ptr<Runtime> attach(Host& host, uint64_t bias) const override;

  std::map<std::string, uint64_t, std::less<>> symbols;  // image addresses
  AddressRanges::Range code;
};

class HotSpot final : public Runtime {
 public:
  HotSpot(const HotSpotBuild& build, Host& host, uint64_t bias)
      : build_(build),
        host_(host),
        bias_(bias),
        memory_([&host](uint64_t address, std::span<std::byte> into) { return host.read(address, into); }) {
    const std::string command = read_file(formatted("/proc/{}/cmdline", host.pid())).value_or("");
    keeps_frame_pointer_ = command.find("-XX:+PreserveFramePointer") != std::string::npos;
  }

  void begin(const capture::Sample& sample) override { time_ns_ = sample.time_ns; }

  bool owns(uint64_t pc, bool in_binary) override {
    if (in_binary) return false;
    if (!stepper_ && time_ns_ > next_try_ns_) start_reading();
    return stepper_ ? stepper_->owns(pc, time_ns_) : !keeps_frame_pointer_;
  }

  std::optional<StackEnd> step(Cursor& cursor, MixedStack& frames) override {
    // Compiled code uses the frame pointer's register for other things, and to follow it would skip callers.
    if (!stepper_) return StackEnd::NoUnwindInfo;
    Frame frame{cursor.registers, cursor.stack, time_ns_, cursor.interrupted};
    const auto end = stepper_->step(frame, running_);
    cursor.registers = frame.registers;
    for (const Position& position : running_.positions) {
      const bool is_inlined = &position != &running_.positions.back();
      frames.push_back({ChainWord::script(id_of(position.method.get()), position.line, is_inlined)});
    }
    if (running_.positions.empty())
      frames.push_back({ChainWord::script(id_of_stub(running_.stub), 0, false)});
    return end;
  }

  void finish(const capture::Sample&, MixedStack& frames, StackEnd&) override {
    for (MixedFrame& frame : frames) {
      const uint64_t address = frame.word.pc() - bias_;
      if (!frame.word.is_script() && address >= build_.code.start && address < build_.code.end)
        frame.word = frame.word.as_machinery();
    }
  }

 private:
  // The VM has filled in its tables by the time it runs code of its own making.
  void start_reading() {
    const SymbolAddress address_of = [this](std::string_view name) {
      const auto found = build_.symbols.find(name);
      return found != build_.symbols.end() ? std::optional{found->second + bias_} : std::nullopt;
    };
    constexpr std::string_view kFlags =
        "-XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit";
    try {
      try {
        stepper_.emplace(memory_, read_layout(memory_, address_of));
      } catch (const UnknownVersion& error) {
        next_try_ns_ = UINT64_MAX;
        host_.note(formatted("{}, so its methods are named only by a perf map or jitdump\nrun java with {}",
                             error.what(), kFlags));
        keeps_frame_pointer_ = is_flag_set(memory_, address_of, "PreserveFramePointer");
      }
    } catch (const Error&) {
      if (next_try_ns_ == UINT64_MAX) return;
      next_try_ns_ = now_ns();
      if (std::byte any{}; !host_.read(bias_ + build_.code.start, {&any, 1}) && errno == EPERM) {
        host_.note(formatted(
            "a JVM's memory may not be read, so its methods are named only by a perf map or jitdump\n"
            "record as root, let scorch start the program, or run java with {}",
            kFlags));
      }
    }
  }

  uint32_t id_of(const Method* method) {
    if (method == nullptr) return host_.function_id({.language = capture::Language::Java});
    if (!method->id) {
      method->id = host_.function_id({.language = capture::Language::Java,
                                      .name = method->name,
                                      .file = method->file,
                                      .machinery = method->is_call_adapter});
    }
    return *method->id;
  }

  uint32_t id_of_stub(const std::string& name) {
    const auto [entry, is_new] = stub_ids_.try_emplace(name);
    if (is_new)
      entry->second = host_.function_id(
          {.language = capture::Language::Java, .name = bracketed(name), .machinery = true});
    return entry->second;
  }

  const HotSpotBuild& build_;
  Host& host_;
  const uint64_t bias_;
  const TargetReader memory_;
  std::optional<Stepper> stepper_;
  bool keeps_frame_pointer_ = false;
  uint64_t next_try_ns_ = 0;
  uint64_t time_ns_ = 0;  // of the sample in hand
  Running running_;
  std::unordered_map<std::string, uint32_t> stub_ids_;
};

std::unique_ptr<Runtime> HotSpotBuild::attach(Host& host, uint64_t bias) const {
  return std::make_unique<HotSpot>(*this, host, bias);
}

}  // namespace

std::shared_ptr<const Build> recognise(const elf::ElfFile& file, std::string_view path) {
  if (!base_name(path).starts_with("libjvm.so")) return nullptr;
  auto build = std::make_shared<HotSpotBuild>();
  for (const elf::NamedSymbol& symbol : elf::symbols_starting(file, "gHotSpotVM"))
    build->symbols.emplace(symbol.name, raw(symbol.address));
  build->code = extent_of_segments(file, PF_X);
  return build;
}

}  // namespace scorch::runtimes::jvm
