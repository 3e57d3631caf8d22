#pragma once

#include <mutex>

#include "cfi.h"
#include "code_tracer.h"
#include "debug_info.h"
#include "fde_index.h"
#include "go_table.h"
#include "scorch/elf/symbol_index.h"
#include "scorch/unwind/module.h"

namespace scorch::unwind {

// The files and tables of a module, each opened when first asked for. Null means that there is none, or that
// it is broken, which problem() then tells. All but binary() need a binary. Any thread may ask for a part.
class Module::Files {
 public:
  Files(std::string path, std::function<elf::ElfFile()> open, const elf::SearchPaths* search)
      : path_(std::move(path)), open_(std::move(open)), search_(search) {}

  const std::string& path() const { return path_; }
  std::string problem() const;
  void note_problem(std::string problem);

  const elf::ElfFile* binary();
  const elf::SymbolIndex* symbols();
  const FdeIndex* fde_index();
  const GoTable* go_table();
  CfiTable* eh_frame();
  CfiTable* debug_frame();
  CodeTracer* tracer();
  DebugInfo* debug_info();

  // Neither opens anything, and no other thread may be asking for a part.
  void release_pages();
  void forget_units();

  // Why some code has no symbol, and what would give it one.
  std::string explain_unnamed();

  // The symbol that covers the address. One without a size ends where the next CFI range starts.
  const elf::Symbol* symbol_at(uint64_t address);

 private:
  template <class Part>
  struct Lazy {
    std::optional<Part> part;
    std::once_flag tried;
  };
  template <class Part, class Make>
  Part* get(Lazy<Part>& lazy, std::string_view failure, Make make);

  const elf::ElfFile* debug_file();

  std::string path_;
  std::function<elf::ElfFile()> open_;
  const elf::SearchPaths* search_;
  mutable std::mutex problem_mutex_;
  std::string problem_;
  Lazy<elf::ElfFile> binary_, debug_file_, mini_debug_info_;
  Lazy<elf::SymbolIndex> symbols_;
  Lazy<FdeIndex> fde_index_;
  Lazy<GoTable> go_table_;
  Lazy<CfiTable> eh_frame_, debug_frame_;
  Lazy<CodeTracer> tracer_;
  Lazy<DebugInfo> debug_info_;
};

}  // namespace scorch::unwind
