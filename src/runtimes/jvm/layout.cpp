#include "layout.h"

#include <map>

#include "scorch/base/arch.h"

namespace scorch::runtimes::jvm {
namespace {

// gHotSpotVMStructs and gHotSpotVMTypes: "Type::field" gives an offset, or the address of a static member,
// and "Type" gives a size.
class ExportedTables {
 public:
  ExportedTables(const TargetReader& memory, const SymbolAddress& address_of)
      : memory_(memory), address_of_(address_of) {
    const uint64_t type = variable("StructEntryTypeNameOffset"),
                   field = variable("StructEntryFieldNameOffset");
    const uint64_t is_static = variable("StructEntryIsStaticOffset");
    const uint64_t offset = variable("StructEntryOffsetOffset"),
                   address = variable("StructEntryAddressOffset");
    for_each_entry("Struct", type, [&](const std::string& name, std::string_view entry) {
      values_[name + "::" + text(field_of(entry, field))] =
          field_of(entry, field_of<int32_t>(entry, is_static) != 0 ? address : offset);
    });
    const uint64_t size = variable("TypeEntrySizeOffset");
    for_each_entry(
        "Type", variable("TypeEntryTypeNameOffset"),
        [&](const std::string& name, std::string_view entry) { values_[name] = field_of(entry, size); });
  }

  bool has(const std::string& name) const { return values_.contains(name); }

  // The second name is what other releases call it.
  uint64_t operator()(const std::string& name, const std::string& other_name = {}) const {
    auto found = values_.find(name);
    if (found == values_.end()) found = values_.find(other_name);
    if (found == values_.end()) throw UnknownVersion(formatted("this JVM does not export {}", name));
    return found->second;
  }

 private:
  uint64_t variable(const std::string& name) const {
    const auto address = address_of_("gHotSpotVM" + name);
    if (!address) throw UnknownVersion("this JVM does not export HotSpot's layouts");
    return memory_.get(*address);
  }

  const std::string& text(uint64_t address) {
    const auto [entry, is_new] = texts_.try_emplace(address);
    if (is_new) entry->second = memory_.c_string(address);
    return entry->second;
  }

  template <class Visit>
  void for_each_entry(const std::string& table, uint64_t name_offset, Visit visit) {
    constexpr uint64_t kMostEntries = 4096, kLargestEntry = 256;
    const uint64_t first = variable(table + "s"), stride = variable(table + "EntryArrayStride");
    if (stride == 0 || stride > kLargestEntry) fail("the JVM's tables are not filled in");
    for (uint64_t index = 0; index < kMostEntries; ++index) {
      const std::string entry = memory_.bytes(first + index * stride, stride);
      const uint64_t name = field_of(entry, name_offset);
      if (name == 0) return;
      visit(text(name), entry);
    }
  }

  const TargetReader& memory_;
  const SymbolAddress& address_of_;
  std::map<std::string, uint64_t> values_;
  std::map<uint64_t, std::string> texts_;
};

void read_code_layout(const ExportedTables& at, Layout& layout) {
  layout.growable_array = {at("GrowableArrayBase::_len", "GenericGrowableArray::_len"),
                           at("GrowableArray<int>::_data")};
  const uint64_t low = at("VirtualSpace::_low_boundary"), memory = at("CodeHeap::_memory");
  layout.code_heap = {memory + low,
                      memory + at("VirtualSpace::_high_boundary"),
                      at("CodeHeap::_segmap") + low,
                      at("CodeHeap::_log2_segment_size"),
                      at("HeapBlock::_header") + at("HeapBlock::Header::_used"),
                      at("HeapBlock")};
  layout.interpreter = {at("StubQueue::_stub_buffer"), at("StubQueue::_queue_end"),
                        at("InterpreterCodelet::_size"), at("InterpreterCodelet::_description")};
  layout.blob = {at("CodeBlob"), at("CodeBlob::_name"), at("CodeBlob::_size"), at("CodeBlob::_frame_size")};
  layout.pc_desc = {at("PcDesc"), at("PcDesc::_pc_offset"), at("PcDesc::_scope_decode_offset")};

  auto& nmethod = layout.nmethod;
  nmethod = {
      .bytes = at("nmethod"),
      .method = at("nmethod::_method", "CompiledMethod::_method"),
      .compile_id = at("nmethod::_compile_id"),
      .entry_bci = at("nmethod::_entry_bci"),
      .osr_entry = at("nmethod::_osr_entry_point"),
      .stubs = at("nmethod::_stub_offset"),
      .original_pc = at("nmethod::_orig_pc_offset"),
      .pcs = at("nmethod::_scopes_pcs_offset"),
      .verified_entry = at("nmethod::_verified_entry_offset", "nmethod::_verified_entry_point"),
      .deopt_handler = at("nmethod::_deopt_handler_offset", "CompiledMethod::_deopt_handler_begin"),
      .deopt_mh_handler = at("nmethod::_deopt_mh_handler_offset", "CompiledMethod::_deopt_mh_handler_begin"),
      .scopes = at("nmethod::_scopes_data_offset", "CompiledMethod::_scopes_data_begin"),
      .is_split = at.has("nmethod::_immutable_data")};
  if (nmethod.is_split) {
    nmethod.code = at("CodeBlob::_code_offset");
    nmethod.immutable_data = at("nmethod::_immutable_data");
    nmethod.mutable_data = at("CodeBlob::_mutable_data");
    nmethod.relocation_size = at("CodeBlob::_relocation_size");
  } else {
    nmethod.code = at("CodeBlob::_code_begin");
    nmethod.metadata = at("nmethod::_metadata_offset");
    nmethod.pcs_end = at("nmethod::_dependencies_offset");
  }
}

void read_method_layout(const ExportedTables& at, Layout& layout) {
  layout.method = {at("Method::_constMethod"), at("Method::_access_flags")};
  layout.const_method = {at("ConstMethod"),
                         at("ConstMethod::_constants"),
                         at("ConstMethod::_constMethod_size"),
                         at("ConstMethod::_flags", "ConstMethod::_flags._flags"),
                         at("ConstMethod::_code_size"),
                         at("ConstMethod::_name_index"),
                         at("ConstMethod::_signature_index")};
  layout.pool = {at("ConstantPool"), at("ConstantPool::_pool_holder"), at("ConstantPool::_length")};
  layout.klass = {at("Klass::_name"),
                  at("InstanceKlass::_methods"),
                  at("Array<Method*>::_data"),
                  at("ConstantPool::_source_file_name_index", "InstanceKlass::_source_file_name_index"),
                  at.has("ConstantPool::_source_file_name_index"),
                  at("Klass::_class_loader_data")};
  layout.loader = {at("ClassLoaderData::_next"),
                   at("ClassLoaderData::_has_class_mirror_holder", "ClassLoaderData::_is_anonymous")};
  layout.symbol = {at("Symbol::_length"), at("Symbol::_body")};
}

}  // namespace

Layout read_layout(const TargetReader& memory, const SymbolAddress& address_of) {
  const ExportedTables at{memory, address_of};
  // The VM learns its own version as it starts, before it makes any code.
  const int version = memory.get<int32_t>(at("Abstract_VM_Version::_vm_major_version"));
  if (version == 0) fail("the JVM has not started");
  if (kHostArch != Arch::X86_64) throw UnknownVersion("scorch reads a JVM's frames only on x86-64");
  // The tables do not give the shapes of frames or the encoding of numbers, which releases may change too.
  if (version != 11 && version != 17 && version != 21 && version != 25)
    throw UnknownVersion("this release of Java is none of 11, 17, 21 and 25");
  Layout layout{.major_version = version,
                .code_heaps_at = at("CodeCache::_heaps"),
                .interpreter_at = at("AbstractInterpreter::_code"),
                .counters_at = at("PerfMemory::_prologue"),
                .heap_at = at("Universe::_collectedHeap"),
                .call_stub_return_at = at("StubRoutines::_call_stub_return_address"),
                .heap_collections = at("CollectedHeap::_total_collections")};
  read_code_layout(at, layout);
  read_method_layout(at, layout);
  return layout;
}

bool is_flag_set(const TargetReader& memory, const SymbolAddress& address_of, std::string_view name) {
  constexpr uint64_t kMostFlags = 4096;
  const ExportedTables at{memory, address_of};
  const std::string type = at.has("JVMFlag") ? "JVMFlag" : "Flag";
  const uint64_t first = memory.get(at(type + "::flags"));
  const uint64_t count = std::min(memory.get(at(type + "::numFlags")), kMostFlags);
  for (uint64_t index = 0; index < count; ++index) {
    const uint64_t flag = first + index * at(type), text = memory.get(flag + at(type + "::_name"));
    if (text != 0 && memory.c_string(text) == name)
      return memory.get<uint8_t>(memory.get(flag + at(type + "::_addr"))) != 0;
  }
  return false;
}

}  // namespace scorch::runtimes::jvm
