#include "go_table.h"

#include <algorithm>

#include "architecture.h"
#include "go_module_data.h"
#include "scorch/base/byte_cursor.h"

namespace scorch::unwind {
namespace {

constexpr uint32_t kGo116 = 0xfffffffa;
constexpr uint32_t kGo118 = 0xfffffff0;
constexpr uint32_t kGo120 = 0xfffffff1;

bool starts_go_table(Bytes bytes) {
  if (bytes.size() < 8) return false;
  ByteCursor cursor{bytes};
  const auto magic = cursor.read<uint32_t>();
  const auto layout = cursor.read<uint32_t>();  // two zeros, the instruction quantum and the pointer size
  return (magic == kGo116 || magic == kGo118 || magic == kGo120) &&
         (layout == 0x08010000 || layout == 0x08040000);
}

// After mcall, a thread has put its goroutine aside.
bool starts_a_stack(std::string_view name) {
  return name == "runtime.goexit" || name == "runtime.mstart" || name == "runtime.rt0_go" ||
         name == "runtime.mcall" || name == "runtime.clone";
}

// The callers of these are on another stack.
bool changes_stack(std::string_view name) {
  return name == "runtime.systemstack" || name == "runtime.asmcgocall" || name == "runtime.morestack" ||
         name == "runtime.cgocallback";
}

}  // namespace

struct GoTable::Function {
  struct Fields {
    uint32_t name, arguments, defer_return, sp_table, file_table, line_table, data_count, unit;
  };
  uint64_t entry = 0, end = 0;
  Fields fields{};
  std::string_view name;
  uint32_t inlining_table = 0;
  uint64_t inlined_calls = 0;
  bool is_top = false;
  bool switches_stack = false;
};

GoTable::GoTable(Bytes table, Arch arch, Extras extras) : arch_(arch), bytes_at_(std::move(extras.bytes_at)) {
  if (!starts_go_table(table)) fail("its Go table is corrupt, or older than Go 1.16");
  ByteCursor cursor{table};
  magic_ = cursor.read<uint32_t>();
  instruction_quantum_ = cursor.read<std::array<uint8_t, 4>>()[2];
  function_count_ = cursor.checked_count(cursor.read<uint64_t>(), 8);
  cursor.skip(8);
  if (magic_ != kGo116) {
    text_start_ = cursor.read<uint64_t>();
    if (text_start_ == 0) text_start_ = extras.text_start;
    if (text_start_ == 0) fail("its Go table does not say where the code starts");
  }
  for (Bytes* part : {&names_, &units_, &files_, &values_, &functions_})
    *part = ByteCursor{table, cursor.read<uint64_t>()}.rest();
  for (const Bytes candidate : extras.function_data_candidates) {
    function_data_ = candidate;
    if (reads_inlined_calls()) return;
  }
  function_data_ = {};
}

std::optional<GoTable> GoTable::find(const elf::ElfFile& binary) {
  for (const char* name : {".gopclntab", ".data.rel.ro.gopclntab"}) {
    if (const elf::Section* table = binary.section(name))
      return GoTable{table->bytes, binary.arch(), read_go_module_data(binary, table->address)};
  }
  const elf::Section* data = binary.section(".data.rel.ro");
  if (data == nullptr || binary.section(".go.buildinfo") == nullptr) return std::nullopt;
  for (size_t at = 0; at < data->bytes.size(); at += 8) {
    if (starts_go_table(data->bytes.subspan(at))) {
      return GoTable{data->bytes.subspan(at), binary.arch(), read_go_module_data(binary, data->address + at)};
    }
  }
  return std::nullopt;
}

// The index is of (entry, offset) pairs, closed by the end of the last function.
uint64_t GoTable::index_field(uint64_t number) const {
  return magic_ == kGo116 ? ByteCursor{functions_, number * 8}.read<uint64_t>()
                          : ByteCursor{functions_, number * 4}.read<uint32_t>();
}

uint64_t GoTable::entry_at(uint64_t index) const { return text_start_ + index_field(2 * index); }

std::optional<GoTable::Function> GoTable::function_at(uint64_t address) const {
  if (function_count_ == 0 || address < entry_at(0) || address >= entry_at(function_count_))
    return std::nullopt;
  uint64_t low = 0;
  for (uint64_t high = function_count_; high - low > 1;) {
    const uint64_t middle = low + (high - low) / 2;
    (entry_at(middle) <= address ? low : high) = middle;
  }
  ByteCursor cursor{functions_, index_field(2 * low + 1)};
  cursor.skip(magic_ == kGo116 ? 8 : 4);
  Function function{entry_at(low), entry_at(low + 1), cursor.read<Function::Fields>()};
  function.name = ByteCursor{names_, function.fields.name}.c_string();
  cursor.skip(magic_ == kGo120 ? 5 : 1);  // the start line, and the function's kind
  const auto flags = cursor.read<uint8_t>();
  function.is_top = (flags & 1) != 0;
  function.switches_stack = (flags & 2) != 0 || (magic_ == kGo116 && changes_stack(function.name));

  // Lists of further tables and of further data follow.
  constexpr uint64_t kInliningTable = 2, kInlinedCalls = 3;
  const uint8_t extra_count = cursor.read<std::array<uint8_t, 2>>()[1];
  if (function.fields.data_count <= kInliningTable || extra_count <= kInlinedCalls) return function;
  const Bytes tables = cursor.take(uint64_t{function.fields.data_count} * 4);
  function.inlining_table = ByteCursor{tables, kInliningTable * 4}.read<uint32_t>();
  cursor.skip(magic_ == kGo116 ? cursor.offset() % 8 + kInlinedCalls * 8 : kInlinedCalls * 4);
  function.inlined_calls = magic_ == kGo116 ? cursor.read<uint64_t>() : cursor.read<uint32_t>();
  return function;
}

// A table is a run of (change of value, length of code) pairs.
std::optional<int32_t> GoTable::value_at(uint32_t table_offset, uint64_t entry, uint64_t address) const {
  if (table_offset == 0) return std::nullopt;
  ByteCursor cursor{values_, table_offset};
  uint32_t value = UINT32_MAX;
  for (uint64_t end = entry; end <= address; end += cursor.varint() * instruction_quantum_) {
    const int64_t change = cursor.signed_varint();
    if (change == 0 && end != entry) return std::nullopt;
    value += static_cast<uint32_t>(change);
  }
  return static_cast<int32_t>(value);
}

std::optional<Rule> GoTable::rule_at(uint64_t address) const {
  const auto function = function_at(address);
  if (!function) return std::nullopt;
  if (function->is_top || starts_a_stack(function->name)) return Rule::stop(StackEnd::Root);
  if (function->switches_stack && changes_stack(function->name) && address != function->entry)
    return Rule::stop(StackEnd::NoUnwindInfo);
  const auto size = value_at(function->fields.sp_table, function->entry, address);
  if (!size || *size < 0 || *size > INT32_MAX - 8) return std::nullopt;
  const Rule& by_frame_pointer = architecture(arch_).frame_pointer_rule;
  if (function->switches_stack && *size > 0) {
    Rule to_other_stack = by_frame_pointer;
    to_other_stack.guessed = false;
    return to_other_stack;
  }

  const bool is_x86 = arch_ == Arch::X86_64;
  return Rule{.cfa_offset = is_x86 ? *size + 8 : *size,
              .return_offset = is_x86 ? -8 : -*size,
              .saved = *size > 0 ? by_frame_pointer.saved : 0,
              .slots = {-1},
              .cfa_register = static_cast<uint8_t>(sp_register(arch_)),
              .kind = is_x86 || *size > 0 ? Rule::Kind::Offsets : Rule::Kind::LinkRegister,
              .interrupted_caller = function->name == "runtime.asyncPreempt"};
}

std::vector<GoFunction> GoTable::functions_named(std::span<const std::string_view> names) const {
  std::vector<GoFunction> found;
  for (uint64_t index = 0; index < function_count_; ++index) {
    const auto function = function_at(entry_at(index));
    if (!function || std::find(names.begin(), names.end(), function->name) == names.end()) continue;
    // The prologue is over by then, in the functions that this is for.
    constexpr uint64_t kPrologueBytes = 24;
    const int32_t size =
        value_at(function->fields.sp_table, function->entry, function->entry + kPrologueBytes).value_or(0);
    found.push_back({std::string(function->name), function->entry, function->end, static_cast<uint32_t>(size),
                     function->switches_stack});
  }
  return found;
}

std::vector<GoFunction> find_go_functions(const elf::ElfFile& binary,
                                          std::span<const std::string_view> names) {
  const auto table = GoTable::find(binary);
  return table ? table->functions_named(names) : std::vector<GoFunction>{};
}

SourceFrame GoTable::frame_at(const Function& function, std::string_view name, uint64_t address) const {
  SourceFrame frame{name};
  const auto file = value_at(function.fields.file_table, function.entry, address);
  const auto line = value_at(function.fields.line_table, function.entry, address);
  if (!file || !line || *file < 0 || *line < 0) return frame;
  const auto offset = ByteCursor{units_, (uint64_t{function.fields.unit} + static_cast<uint64_t>(*file)) * 4}
                          .read<uint32_t>();
  if (offset == UINT32_MAX) return frame;
  frame.file = ByteCursor{files_, offset}.c_string();
  frame.line = static_cast<uint32_t>(*line);
  return frame;
}

// Nothing unless the entry holds the start of a name, and a place in the function.
std::optional<GoTable::InlinedCall> GoTable::inlined_call(const Function& function, uint64_t index) const {
  const Bytes data =
      magic_ == kGo116 ? (bytes_at_ ? bytes_at_(function.inlined_calls) : Bytes{}) : function_data_;
  const uint64_t start =
      (magic_ == kGo116 ? 0 : function.inlined_calls) + (magic_ == kGo120 ? index * 16 + 4 : index * 20 + 12);
  if (start + 8 > data.size()) return std::nullopt;
  const auto [name, call] = ByteCursor{data, start}.read<std::array<uint32_t, 2>>();
  if (name >= names_.size() || (name != 0 && names_[name - 1] != std::byte{0}) ||
      call >= function.end - function.entry)
    return std::nullopt;
  return InlinedCall{ByteCursor{names_, name}.c_string(), function.entry + call};
}

bool GoTable::reads_inlined_calls() const {
  constexpr int kEnough = 8;
  int read = 0;
  for (uint64_t index = 0; index < function_count_ && read < kEnough; ++index) {
    const auto function = function_at(entry_at(index));
    if (!function || function->inlining_table == 0) continue;
    const auto call = inlined_call(*function, 0);
    if (!call) return false;
    // Any run of zeros reads as a call of the first name.
    if (call->name.data() != as_text(names_).data()) ++read;
  }
  return read > 0;
}

std::optional<InlineChain> GoTable::frames_at(uint64_t address) const {
  constexpr size_t kDeepestInlining = 256;
  const auto function = function_at(address);
  if (!function || function->name.empty()) return std::nullopt;
  InlineChain chain;
  while (chain.size() < kDeepestInlining) {
    const int32_t index = value_at(function->inlining_table, function->entry, address).value_or(-1);
    const auto call = index >= 0 ? inlined_call(*function, static_cast<uint64_t>(index)) : std::nullopt;
    if (!call) break;
    chain.push_back(frame_at(*function, call->name, address));
    address = call->call_address;
  }
  chain.push_back(frame_at(*function, function->name, address));
  std::reverse(chain.begin(), chain.end());
  return chain;
}

}  // namespace scorch::unwind
