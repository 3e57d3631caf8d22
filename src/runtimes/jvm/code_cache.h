#pragma once

#include <map>

#include "methods.h"
#include "scorch/unwind/rule.h"

namespace scorch::runtimes::jvm {

// A method and the line that it is at. A null method could not be read.
struct Position {
  std::shared_ptr<const Method> method;
  uint32_t line = 0;
};

enum class FrameState : uint8_t { Whole, Absent, RbpPushed, RbpNotSaved, Unclear };

// What has been worked out for one address in a blob. Each part is filled in when first needed.
struct CodeSite {
  std::optional<bool> is_return_address;
  std::optional<FrameState> state;
  std::optional<std::vector<Position>> positions;  // innermost first
  bool is_traced = false;
  std::optional<unwind::GeneralRule> traced_rule;
};

// One piece of the VM's code.
struct Blob {
  enum class Kind : uint8_t { Compiled, Interpreter, Adapter, Stub };

  Kind kind = Kind::Stub;
  std::string name;
  uint64_t name_at = 0, begin = 0, end = 0;
  uint64_t frame_bytes = 0;  // with the return address; 0 if it has no frame of one size
  Tenure tenure;

  // For compiled methods. All but the last two are addresses.
  uint64_t code = 0, verified_entry = 0, osr_entry = 0, stubs = 0, deopt_handler = 0, deopt_mh_handler = 0;
  uint64_t method = 0, scopes = 0, metadata = 0;
  uint32_t original_pc_offset = 0;
  uint32_t compile_id = 0;
  std::vector<std::pair<uint32_t, uint32_t>> safepoints;  // offsets in the code and in the scopes, sorted

  std::unordered_map<uint64_t, CodeSite> sites;  // by address, doubled, plus 1 where a thread was interrupted
};

// Finds blobs by address, and notices when one has been replaced.
class CodeCache {
 public:
  CodeCache(const TargetReader& memory, const Layout& layout, UnloadingWatch& unloading)
      : memory_(memory), layout_(layout), unloading_(unloading) {}

  bool contains(uint64_t pc, uint64_t time_ns) { return heap_of(pc, time_ns) != nullptr; }
  // Null if there is none. If the time is before its tenure, another may have been there then.
  std::shared_ptr<Blob> find(uint64_t pc, uint64_t time_ns);

  size_t size() const { return blobs_.size(); }
  void clear() { blobs_.clear(); }

 private:
  struct Heap {
    uint64_t begin, end, segment_map;
    unsigned log2_segment_bytes;
  };
  const Heap* heap_of(uint64_t pc, uint64_t time_ns);
  void read_heaps();
  uint64_t blob_start(const Heap& heap, uint64_t pc) const;
  std::optional<std::string> header_if_used(uint64_t start) const;
  bool is_unchanged(const Blob& blob) const;
  std::shared_ptr<Blob> read_blob(uint64_t start, std::string_view header);
  void read_compiled(Blob& blob, std::string_view header) const;
  void insert(const std::shared_ptr<Blob>& blob, uint64_t time_ns);

  const TargetReader& memory_;
  const Layout& layout_;
  UnloadingWatch& unloading_;
  std::vector<Heap> heaps_;
  uint64_t heaps_read_ns_ = 0;
  std::map<uint64_t, std::shared_ptr<Blob>> blobs_;  // by end; disjoint
};

}  // namespace scorch::runtimes::jvm
