#include "code_cache.h"

#include "scorch/base/clock.h"
#include "scorch/base/text.h"

namespace scorch::runtimes::jvm {
namespace {

Blob::Kind kind_of_blob(std::string_view name) {
  if (name == "nmethod" || name == "native nmethod") return Blob::Kind::Compiled;
  if (name == "Interpreter") return Blob::Kind::Interpreter;
  return name.ends_with(" adapters") || name == "vtable chunks" ? Blob::Kind::Adapter : Blob::Kind::Stub;
}

}  // namespace

void CodeCache::read_heaps() {
  constexpr uint32_t kMostHeaps = 8;
  const auto& offsets = layout_.code_heap;
  const uint64_t list = memory_.get(layout_.code_heaps_at);
  const uint32_t count = std::min(memory_.get<uint32_t>(list + layout_.growable_array.length), kMostHeaps);
  for (uint64_t index = heaps_.size(); index < count; ++index) {
    const uint64_t heap = memory_.get(memory_.get(list + layout_.growable_array.data) + index * 8);
    const Heap found{memory_.get(heap + offsets.begin), memory_.get(heap + offsets.end),
                     memory_.get(heap + offsets.segment_map),
                     memory_.get<uint32_t>(heap + offsets.log2_segment_bytes) % 32};
    if (found.segment_map == 0) return;  // listed, but not yet reserved
    heaps_.push_back(found);
  }
}

const CodeCache::Heap* CodeCache::heap_of(uint64_t pc, uint64_t time_ns) {
  // All heaps are made before any code is, so the list is final once it has led to a blob.
  if (blobs_.empty() && time_ns > heaps_read_ns_) {
    heaps_read_ns_ = now_ns();
    try {
      read_heaps();
    } catch (const Error&) {
      // It is starting or has ended.
    }
  }
  for (const Heap& heap : heaps_) {
    if (pc >= heap.begin && pc < heap.end) return &heap;
  }
  return nullptr;
}

// A byte for each segment says how many to go back: 0 at a block's first, and 0xff if it was never used.
uint64_t CodeCache::blob_start(const Heap& heap, uint64_t pc) const {
  constexpr int kMostHops = 4096;
  uint64_t segment = (pc - heap.begin) >> heap.log2_segment_bytes;
  for (int hops = 0; hops < kMostHops; ++hops) {
    const auto back = memory_.get<uint8_t>(heap.segment_map + segment);
    if (back == 0) return heap.begin + (segment << heap.log2_segment_bytes) + layout_.code_heap.block_bytes;
    if (back == 0xff || back > segment) break;
    segment -= back;
  }
  throw Error("no code is there");
}

std::optional<std::string> CodeCache::header_if_used(uint64_t start) const {
  const uint64_t before = layout_.code_heap.block_bytes;
  const std::string block = memory_.bytes(start - before, before + layout_.nmethod.bytes);
  if (field_of<uint8_t>(block, layout_.code_heap.block_used) == 0) return std::nullopt;
  return block.substr(before);
}

bool CodeCache::is_unchanged(const Blob& blob) const {
  const auto header = header_if_used(blob.begin);
  return header && field_of<uint32_t>(*header, layout_.blob.size) == blob.end - blob.begin &&
         field_of(*header, layout_.blob.name) == blob.name_at &&
         (blob.kind != Blob::Kind::Compiled ||
          field_of<uint32_t>(*header, layout_.nmethod.compile_id) == blob.compile_id);
}

void CodeCache::read_compiled(Blob& blob, std::string_view header) const {
  const auto& at = layout_.nmethod;
  const auto number = [&](uint64_t offset) -> uint64_t { return field_of<uint32_t>(header, offset); };
  const auto place = [&](uint64_t offset) {
    return at.is_split ? blob.begin + number(offset) : field_of(header, offset);
  };
  constexpr int32_t kNotOsr = -1;
  blob.code = place(at.code);
  blob.verified_entry = at.is_split ? blob.code + field_of<uint16_t>(header, at.verified_entry)
                                    : field_of(header, at.verified_entry);
  if (field_of<int32_t>(header, at.entry_bci) != kNotOsr) blob.osr_entry = field_of(header, at.osr_entry);
  blob.stubs = blob.begin + number(at.stubs);
  blob.deopt_handler = place(at.deopt_handler);
  blob.deopt_mh_handler = place(at.deopt_mh_handler);
  blob.method = field_of(header, at.method);
  blob.original_pc_offset = field_of<uint32_t>(header, at.original_pc);
  blob.compile_id = field_of<uint32_t>(header, at.compile_id);
  const uint64_t tables = at.is_split ? field_of(header, at.immutable_data) : blob.begin;
  blob.scopes = at.is_split ? tables + number(at.scopes) : field_of(header, at.scopes);
  blob.metadata = at.is_split ? field_of(header, at.mutable_data) + number(at.relocation_size)
                              : blob.begin + number(at.metadata);

  const std::string table =
      memory_.bytes(tables + number(at.pcs), number(at.is_split ? at.scopes : at.pcs_end) - number(at.pcs));
  const auto& entry = layout_.pc_desc;
  for (uint64_t offset = 0; entry.bytes != 0 && entry.bytes <= table.size() - offset; offset += entry.bytes) {
    if (const auto scope = field_of<uint32_t>(table, offset + entry.scope); scope != 0)
      blob.safepoints.emplace_back(field_of<uint32_t>(table, offset + entry.pc), scope);
  }
  std::sort(blob.safepoints.begin(), blob.safepoints.end());
}

std::shared_ptr<Blob> CodeCache::read_blob(uint64_t start, std::string_view header) {
  auto blob = std::make_shared<Blob>();
  blob->name_at = field_of(header, layout_.blob.name);
  blob->name = printable(memory_.c_string(blob->name_at));
  blob->kind = kind_of_blob(blob->name);
  blob->begin = start;
  blob->end = start + field_of<uint32_t>(header, layout_.blob.size);
  blob->frame_bytes =
      static_cast<uint64_t>(std::max(field_of<int32_t>(header, layout_.blob.frame_words), 0)) * 8;
  if (blob->kind == Blob::Kind::Compiled) {
    read_compiled(*blob, header);
    blob->tenure.since_ns = unloading_.quiet_since(now_ns());
  }
  return blob;
}

void CodeCache::insert(const std::shared_ptr<Blob>& blob, uint64_t time_ns) {
  for (auto old = blobs_.upper_bound(blob->begin); old != blobs_.end() && old->second->begin < blob->end;) {
    // Code that was there just before may be what the sample was in.
    if (old->second->tenure.is_recent(time_ns)) blob->tenure.since_ns = now_ns();
    old = blobs_.erase(old);
  }
  blobs_[blob->end] = blob;
}

std::shared_ptr<Blob> CodeCache::find(uint64_t pc, uint64_t time_ns) {
  const auto after = blobs_.upper_bound(pc);
  std::shared_ptr<Blob> known = after != blobs_.end() && after->second->begin <= pc ? after->second : nullptr;
  // The interpreter is never freed.
  if (known && (time_ns <= known->tenure.checked_ns || known->kind == Blob::Kind::Interpreter)) return known;
  const Heap* heap = heap_of(pc, time_ns);
  if (heap == nullptr) return nullptr;
  try {
    const uint64_t before_ns = now_ns();
    if (known && is_unchanged(*known)) {
      known->tenure.checked_ns = before_ns;
      return known;
    }
    const uint64_t start = blob_start(*heap, pc);
    const auto header = header_if_used(start);
    std::shared_ptr<Blob> blob = header ? read_blob(start, *header) : nullptr;
    if (!blob || pc < blob->begin || pc >= blob->end) return nullptr;
    blob->tenure.checked_ns = before_ns;
    insert(blob, time_ns);
    return blob;
  } catch (const Error&) {
    return known && known->tenure.is_recent(time_ns) ? known : nullptr;
  }
}

}  // namespace scorch::runtimes::jvm
