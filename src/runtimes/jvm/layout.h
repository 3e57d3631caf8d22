#pragma once

#include <optional>

#include "../target_reader.h"

namespace scorch::runtimes::jvm {

// Where one build of HotSpot keeps things. Members are offsets within the object unless they say otherwise.
struct Layout {
  int major_version = 0;

  // Addresses of the VM's variables.
  uint64_t code_heaps_at = 0, interpreter_at = 0, counters_at = 0, heap_at = 0, call_stub_return_at = 0;
  uint64_t heap_collections = 0;

  struct {
    uint64_t length, data;
  } growable_array{};
  struct {
    uint64_t begin, end, segment_map, log2_segment_bytes, block_used, block_bytes;
  } code_heap{};
  struct {
    uint64_t buffer, end, codelet_size, codelet_description;
  } interpreter{};
  struct {
    uint64_t bytes, name, size, frame_words;
  } blob{};
  struct {
    uint64_t bytes, method, compile_id, entry_bci, osr_entry, stubs, original_pc, pcs;
    uint64_t verified_entry, deopt_handler, deopt_mh_handler, scopes;
    // To JDK 22, all of a compiled method is one block.
    uint64_t metadata, pcs_end;
    // Later its tables lie elsewhere, and it has offsets where it had addresses.
    bool is_split;
    uint64_t code, immutable_data, mutable_data, relocation_size;
  } nmethod{};
  struct {
    uint64_t bytes, pc, scope;
  } pc_desc{};
  struct {
    uint64_t constant_part, access_flags;
  } method{};
  struct {
    uint64_t bytes, pool, size_words, flags, code_size, name, signature;
  } const_method{};
  struct {
    uint64_t bytes, holder, length;
  } pool{};
  struct {
    uint64_t name, methods, methods_data;
    uint64_t source_file;
    bool source_file_is_in_pool;
    uint64_t loader;
  } klass{};
  struct {
    uint64_t older, is_for_one_class;
  } loader{};
  struct {
    uint64_t length, text;
  } symbol{};
};

// The run-time address of one of libjvm's exported symbols.
using SymbolAddress = std::function<std::optional<uint64_t>(std::string_view)>;

class UnknownVersion : public Error {
 public:
  using Error::Error;
};

// From the tables that the VM exports for debuggers. Throws UnknownVersion if they describe a VM that scorch
// cannot read, and another Error if they are not filled in yet.
Layout read_layout(const TargetReader& memory, const SymbolAddress& address_of);

// Whether a -XX option is on. It works for releases that read_layout() refuses.
bool is_flag_set(const TargetReader& memory, const SymbolAddress& address_of, std::string_view name);

}  // namespace scorch::runtimes::jvm
