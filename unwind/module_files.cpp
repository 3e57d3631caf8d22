#include "module_files.h"

namespace scorch::unwind {

template <class Part, class Make>
Part* Module::Files::get(Lazy<Part>& lazy, std::string_view failure, Make make) {
  std::call_once(lazy.tried, [&] {
    try {
      make(lazy.part);
    } catch (const Error& error) {
      note_problem(std::string(failure) + error.what());
    }
  });
  return lazy.part ? &*lazy.part : nullptr;
}

std::string Module::Files::problem() const {
  const std::lock_guard lock{problem_mutex_};
  return problem_;
}

void Module::Files::note_problem(std::string problem) {
  const std::lock_guard lock{problem_mutex_};
  if (problem_.empty()) problem_ = std::move(problem);
}

const elf::ElfFile* Module::Files::binary() {
  return get(binary_, "", [&](auto& part) {
    if (open_) part = open_();
  });
}

const elf::ElfFile* Module::Files::debug_file() {
  return get(debug_file_, "its debug file could not be had: ", [&](auto& part) {
    if (search_ != nullptr && !binary()->has_debug_section("info"))
      part = elf::find_debug_file(*binary(), path_, *search_);
  });
}

const elf::SymbolIndex* Module::Files::symbols() {
  return get(symbols_, "its symbols are corrupt: ", [&](auto& part) {
    const elf::ElfFile* more = debug_file();
    if (more == nullptr) {
      more = get(mini_debug_info_,
                 "its symbols are corrupt: ", [&](auto& mini) { mini = elf::mini_debug_info(*binary()); });
    }
    part.emplace(*binary(), std::span{more, more != nullptr ? size_t{1} : 0});
  });
}

const FdeIndex* Module::Files::fde_index() {
  return get(fde_index_, "its .eh_frame is corrupt: ", [&](auto& part) { part.emplace(*binary()); });
}

const GoTable* Module::Files::go_table() {
  return get(go_table_, "", [&](auto& part) { part = GoTable::find(*binary()); });
}

CfiTable* Module::Files::eh_frame() {
  return get(eh_frame_, "", [&](auto& part) { part.emplace(*binary(), CfiTable::Source::EhFrame); });
}

CfiTable* Module::Files::debug_frame() {
  return get(debug_frame_, "its .debug_frame is corrupt: ", [&](auto& part) {
    const elf::ElfFile* holder = binary()->has_debug_section("frame") ? binary() : debug_file();
    if (holder != nullptr) part.emplace(*holder, CfiTable::Source::DebugFrame);
  });
}

CodeTracer* Module::Files::tracer() {
  return get(tracer_, "", [&](auto& part) { part.emplace(*binary()); });
}

DebugInfo* Module::Files::debug_info() {
  return get(debug_info_,
             "its debug info cannot be read, so lines and inlined frames are missing: ", [&](auto& part) {
               const elf::ElfFile* holder = debug_file() != nullptr ? debug_file() : binary();
               if (search_ != nullptr && holder->has_debug_section("info"))
                 part.emplace(*holder, path_, *search_);
             });
}

void Module::Files::release_pages() {
  for (const auto* file : {&binary_.part, &debug_file_.part}) {
    if (*file) (*file)->release_pages();
  }
  if (debug_info_.part) debug_info_.part->release_pages();
}

void Module::Files::forget_units() {
  if (debug_info_.part) debug_info_.part->forget_units();
}

std::string Module::Files::explain_unnamed() {
  if (path_.starts_with("[vdso")) return {};
  if (binary()->section(".symtab") != nullptr || debug_file() != nullptr)
    return "its symbol table leaves out some of its code, as after strip -x or in assembly without labels";
  if (search_ != nullptr && search_->debuginfod)
    return "it is stripped, and no debuginfod server has it; install its debug package, or build it "
           "unstripped";
  return "it is stripped; install its debug package, build it unstripped, or set DEBUGINFOD_URLS and add "
         "--debuginfod";
}

const elf::Symbol* Module::Files::symbol_at(uint64_t address) {
  const elf::Symbol* symbol = symbols() != nullptr ? symbols()->find(elf::ImageAddr{address}) : nullptr;
  if (symbol == nullptr || symbol->sized || fde_index() == nullptr) return symbol;
  return fde_index()->start_before(address).value_or(0) > symbol->start ? nullptr : symbol;
}

}  // namespace scorch::unwind
