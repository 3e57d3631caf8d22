#include "v8_runtime.h"

#include "../address_ranges.h"
#include "../page_cache.h"
#include "scorch/base/clock.h"
#include "scorch/base/format.h"
#include "scorch/base/text.h"
#include "stepper.h"

namespace scorch::runtimes::v8 {
namespace {

using capture::ChainWord;

class V8Build final : public Build {
 public:
  V8Build(const elf::ElfFile& file, std::string_view path, Edition edition)
      : file(file),
        path(path),
        edition(std::move(edition)),
        machinery(AddressRanges::of_symbols(
            file, {"_ZN2v8", "_ZNK2v8", "_ZThn8_N2v8", "_ZN4heap4base", "_ZN5cppgc"})) {}
  std::unique_ptr<Runtime> attach(Host& host, uint64_t bias) const override;

  elf::ElfFile file;
  std::string path;
  Edition edition;
  AddressRanges machinery;
};

class V8Runtime final : public Runtime {
 public:
  V8Runtime(const V8Build& build, Host& host, uint64_t bias)
      : build_(build),
        host_(host),
        bias_(bias),
        stepper_(
            [this](uint64_t address, std::span<std::byte> into) {
              return memory_.read(into.data(), into.size(), address) || read_builtin(address, into);
            },
            *build.edition.layout) {}

  void begin(const capture::Sample& sample) override {
    if (sample.time_ns >= round_began_ns_) {
      round_began_ns_ = now_ns();
      memory_.begin(host_.pid(), {});
      stepper_.next_round();
      if (builtins_bytes_ == 0) find_builtins();
    }
  }

  bool owns(uint64_t pc, bool in_binary) override {
    return builtins_bytes_ != 0 && place_of(pc) == (in_binary ? Place::Builtin : Place::Generated);
  }

  std::optional<StackEnd> step(Cursor& cursor, MixedStack& frames) override {
    const uint64_t pc = cursor.registers.value[pc_register(Arch::X86_64)];
    const ChainWord own = ChainWord::native(pc, !cursor.interrupted);
    const auto end = stepper_.step(cursor.registers, cursor.stack, cursor.interrupted, place_of_, running_);
    const bool is_builtin = place_of(pc) == Place::Builtin;
    if (is_builtin) frames.push_back({own.as_machinery()});
    for (const Position& position : running_.positions)
      frames.push_back({ChainWord::script(id_of(*position.function), position.line,
                                          &position != &running_.positions.back())});
    switch (running_.what) {
      case Running::What::Functions:
        break;
      case Running::What::Machinery:
        if (!is_builtin) frames.push_back({made_up("[stub]", true)});
        break;
      case Running::What::RegExp:
        frames.push_back({made_up("[regular expression]", false)});
        break;
      case Running::What::WebAssembly:
        frames.push_back({own});  // a perf map may name it
        break;
      case Running::What::Unknown:
        frames.push_back({made_up("[unknown]", false)});
        break;
    }
    return end;
  }

  void finish(const capture::Sample& /*sample*/, MixedStack& frames, StackEnd& /*end*/) override {
    if (builtins_bytes_ == 0) return;
    for (MixedFrame& frame : frames) {
      if (!frame.word.is_script() && build_.machinery.contains(frame.word.pc() - bias_))
        frame.word = frame.word.as_machinery();
    }
  }

 private:
  // V8 maps its built-ins a second time, near its generated code. That mapping is attached to as well, but
  // has no variables, and so never gets past this.
  void find_builtins() {
    uint64_t start = 0;
    uint32_t bytes = 0;
    if (memory_.read(&start, sizeof start, bias_ + elf::raw(build_.edition.builtins_start)) &&
        memory_.read(&bytes, sizeof bytes, bias_ + elf::raw(build_.edition.builtins_size)) &&
        build_.file.bytes_at(elf::ImageAddr{start - bias_}).size() >= bytes) {
      builtins_start_ = start - bias_;
      builtins_bytes_ = bytes;
    }
  }

  Place place_of(uint64_t pc) const {
    if (pc - bias_ - builtins_start_ < builtins_bytes_) return Place::Builtin;
    const unwind::MappedCode* code = host_.space().find(unwind::RuntimeAddr{pc});
    if (code == nullptr) return Place::Native;
    if (code->module->is_jit()) return Place::Generated;
    const bool is_builtin = code->module->path() == build_.path &&
                            code->address_of(unwind::RuntimeAddr{pc}) - builtins_start_ < builtins_bytes_;
    return is_builtin ? Place::Builtin : Place::Native;
  }

  // The binary still has the built-ins' code when the process has gone.
  bool read_builtin(uint64_t address, std::span<std::byte> into) const {
    const unwind::RuntimeAddr at{address};
    const unwind::MappedCode* code = place_of(address) == Place::Builtin ? host_.space().find(at) : nullptr;
    const Bytes bytes =
        code != nullptr ? build_.file.bytes_at(elf::ImageAddr{code->address_of(at)}) : Bytes{};
    if (bytes.size() < into.size()) return false;
    std::ranges::copy(bytes.first(into.size()), into.begin());
    return true;
  }

  uint32_t id_of(const Function& function) {
    if (function.id) return *function.id;
    const std::string_view file = function.script->file;
    // Node's own modules have names such as node:internal/fs/utils, which are no paths.
    const std::string_view place = file.empty()                ? "<eval>"
                                   : file.starts_with("node:") ? file
                                                               : base_name(file);
    const std::string name =
        formatted("{} ({})", function.name.empty() ? "(anonymous)" : function.name, place);
    function.id = host_.function_id({.language = capture::Language::JavaScript, .name = name, .file = file});
    return *function.id;
  }

  ChainWord made_up(std::string_view name, bool is_machinery) {
    return ChainWord::script(
        host_.function_id(
            {.language = capture::Language::JavaScript, .name = name, .machinery = is_machinery}),
        0, false);
  }

  const V8Build& build_;
  Host& host_;
  uint64_t bias_;
  uint64_t builtins_start_ = 0, builtins_bytes_ = 0;  // in the image
  uint64_t round_began_ns_ = 0;
  PageCache memory_;
  Stepper stepper_;
  const Stepper::PlaceOf place_of_ = [this](uint64_t pc) { return place_of(pc); };
  Running running_;
};

std::unique_ptr<Runtime> V8Build::attach(Host& host, uint64_t bias) const {
  if (edition.layout) return std::make_unique<V8Runtime>(*this, host, bias);
  host.note(formatted(
      "{} has V8 {}, whose layout scorch does not know here, so only a perf map can name its JavaScript\n"
      "use Node 18, 20, 22 or 24 on x86-64, or run it with --perf-basic-prof "
      "--interpreted-frames-native-stack",
      path, edition.version));
  return nullptr;
}

}  // namespace

std::shared_ptr<const Build> recognise(const elf::ElfFile& file, std::string_view path) {
  auto edition = find_edition(file);
  return edition ? std::make_shared<V8Build>(file, path, std::move(*edition)) : nullptr;
}

}  // namespace scorch::runtimes::v8
