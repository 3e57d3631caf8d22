#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "scorch/elf/debug_files.h"
#include "scorch/unwind/rule.h"

namespace scorch::unwind {

class Module;

// One distinct code address, with all that is known of it.
struct Site {
  Rule rule;
  Module* module = nullptr;
  // An image address; the file offset if the binary is missing; the run-time address in JIT code.
  // For a caller it is inside the call: one less than the return address.
  uint64_t address = 0;
  uint32_t tag = 0;                          // free for the module's owner
  mutable std::optional<bool> follows_call;  // empty until Module::follows_call has looked
};

struct SourceFrame {
  std::string_view function;
  std::string_view file;
  uint32_t line = 0;
  bool is_symbol = false;  // `function` is as the linker spells it
  bool unnamed = false;
  bool outranks_symbol = false;  // in its language, the symbol says less
  std::string_view defined_in;   // only for a function that is local to its file, and so may have namesakes
};

// The function that holds an address, then those inlined into it, innermost last.
using InlineChain = std::vector<SourceFrame>;

// A mapped binary, or code made at run time. Files are opened when first needed. A fault in them never
// throws: it costs the frames concerned, and is told by problem(). For one thread at a time.
class Module {
 public:
  // `open` throws Error if there is no file to be trusted. Without `search`, debug files are not used.
  Module(std::string path, std::function<elf::ElfFile()> open, const elf::SearchPaths* search);
  // Code with no file, which is unwound by frame pointer.
  explicit Module(Arch jit_arch);
  ~Module();

  const std::string& path() const;
  bool is_jit() const;
  // Null if it is missing.
  const elf::ElfFile* binary();
  std::string problem() const;

  // For JIT code the offset is the run-time address. The site lives as long as the module.
  Site& site(elf::FileOffset offset, bool is_return_address);

  // How far above the stack pointer the frame pointer is at this module's site, if its code says.
  std::optional<uint64_t> frame_pointer_offset(const Site& site);

  // Whether this module's site could be a return address, as far as can be told.
  bool follows_call(const Site& site);

  // One chain for each of the sites' addresses, which are sorted. The text lives until forget_names().
  std::vector<InlineChain> name(std::span<const uint64_t> addresses);

  // The symbols of all the functions that share the code at an address. Mostly empty.
  std::span<const char* const> sharers_of(uint64_t address);
  // The function that each of the sorted addresses calls in the source. Unnamed where DWARF does not say.
  std::vector<SourceFrame> callees(std::span<const uint64_t> addresses);

  // Does the part of name() that needs no addresses. It alone may run beside the other methods.
  void prepare_names();

  // Takes its files out of resident memory. They come back as they are read.
  void release_pages();
  // Frees what name() has parsed, and its text.
  void forget_names();

  class Files;
  Files& files();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace scorch::unwind
