#include <libunwind.h>

#include <cstdlib>

#include "module_files.h"
#include "scorch/base/byte_cursor.h"
#include "scorch/unwind/walker.h"

// Exported for remote unwinders, but in no header.
extern "C" int UNW_OBJ(dwarf_search_unwind_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t*,
                                                  unw_proc_info_t*, int, void*);

// Only for resuming a local stack. It lives in plain libunwind, which would take over C++ exceptions.
extern "C" void UNW_ARCH_OBJ(setcontext)() { std::abort(); }

namespace scorch::unwind {
namespace {

// libunwind reads the search table as target memory. A static binary has none, so all are served from here.
constexpr uint64_t kTableAddress = uint64_t{0x7f} << 56;

struct Target {
  const AddressSpace& space;
  const Registers& registers;
  StackView stack;
  // The binary in which the last FDE was looked up.
  const elf::ElfFile* binary = nullptr;
  uint64_t load_bias = 0;
  Bytes table;
  bool read_past_stack = false;
};

int find_procedure(unw_addr_space_t libunwind_space, unw_word_t ip, unw_proc_info_t* info,
                   int need_unwind_info, void* argument) {
  Target& target = *static_cast<Target*>(argument);
  const MappedCode* code = target.space.find(RuntimeAddr{ip});
  const elf::ElfFile* binary = code != nullptr ? code->module->binary() : nullptr;
  const auto address = binary != nullptr ? binary->to_image(code->offset_of(RuntimeAddr{ip})) : std::nullopt;
  const FdeIndex* index = address ? code->module->files().fde_index() : nullptr;
  if (index == nullptr) return -UNW_ENOINFO;
  target.binary = binary;
  target.load_bias = ip - raw(*address);
  target.table = index->table();
  unw_dyn_info_t tables{};
  tables.start_ip = code->start;
  tables.end_ip = code->end;
  tables.format = UNW_INFO_FORMAT_REMOTE_TABLE;
  tables.u.rti.segbase = index->base() + target.load_bias;
  tables.u.rti.table_data = kTableAddress;
  tables.u.rti.table_len = target.table.size() / sizeof(unw_word_t);
  return UNW_OBJ(dwarf_search_unwind_table)(libunwind_space, ip, &tables, info, need_unwind_info, argument);
}

int access_memory(unw_addr_space_t, unw_word_t address, unw_word_t* value, int is_write, void* argument) {
  Target& target = *static_cast<Target*>(argument);
  if (is_write != 0) return -UNW_EINVAL;
  *value = 0;
  for (const StackView memory : {target.stack, StackView{kTableAddress, target.table}}) {
    if (!memory.has_word(address)) continue;
    *value = memory.word(address);
    return 0;
  }
  const Bytes file = target.binary != nullptr
                         ? target.binary->bytes_at(elf::ImageAddr{address - target.load_bias})
                         : Bytes{};
  if (file.empty()) {
    target.read_past_stack = true;
    return -UNW_EINVAL;
  }
  std::memcpy(value, file.data(), std::min(file.size(), sizeof *value));
  return 0;
}

// On both architectures, libunwind numbers the registers as Registers does.
int access_register(unw_addr_space_t, unw_regnum_t number, unw_word_t* value, int is_write, void* argument) {
  const Registers& registers = static_cast<Target*>(argument)->registers;
  if (is_write != 0 || !registers.has(static_cast<unsigned>(number))) return -UNW_EBADREG;
  *value = registers.value[static_cast<size_t>(number)];
  return 0;
}

// Without CFI libunwind guesses, and a guess may end as if it had reached the root. So it is not let guess.
std::optional<StackEnd> end_without_cfi(const AddressSpace& space, uint64_t pc, bool is_return_address,
                                        bool& is_signal_frame) {
  const RuntimeAddr address{is_return_address ? pc - 1 : pc};
  const MappedCode* code = space.find(address);
  if (code == nullptr) return StackEnd::NoMapping;
  if (code->module->is_jit()) return StackEnd::NoUnwindInfo;
  const Rule& rule = code->module->site(code->offset_of(address), is_return_address).rule;
  is_signal_frame = rule.interrupted_caller;
  if (rule.kind == Rule::Kind::Stop) return rule.end;
  const auto image_address = code->module->binary()->to_image(code->offset_of(address));
  if (is_signal_frame || code->module->files().eh_frame()->rule_at(raw(*image_address))) return std::nullopt;
  return StackEnd::NoUnwindInfo;
}

}  // namespace

struct LibunwindWalker::State {
  std::unique_ptr<unw_addr_space, decltype(&unw_destroy_addr_space)> space{nullptr, unw_destroy_addr_space};
};

LibunwindWalker::LibunwindWalker() : state_(std::make_unique<State>()) {
  unw_accessors_t accessors{};
  accessors.find_proc_info = find_procedure;
  accessors.put_unwind_info = [](unw_addr_space_t, unw_proc_info_t*, void*) {};
  accessors.get_dyn_info_list_addr = [](unw_addr_space_t, unw_word_t*, void*) -> int { return -UNW_ENOINFO; };
  accessors.access_mem = access_memory;
  accessors.access_reg = access_register;
  accessors.access_fpreg = [](unw_addr_space_t, unw_regnum_t, unw_fpreg_t*, int, void*) -> int {
    return -UNW_EBADREG;
  };
  state_->space.reset(unw_create_addr_space(&accessors, 0));
  if (!state_->space) fail("libunwind did not start");
}

LibunwindWalker::~LibunwindWalker() = default;

StackEnd LibunwindWalker::walk(const AddressSpace& space, const Registers& registers, StackView stack,
                               std::vector<uint64_t>& chain) {
  Target target{space, registers, stack};
  unw_cursor_t cursor;
  if (unw_init_remote(&cursor, state_->space.get(), &target) != 0) return StackEnd::BadRule;
  for (bool is_return_address = false; chain.size() < kMaxStackDepth;) {
    unw_word_t pc = 0;
    unw_get_reg(&cursor, UNW_REG_IP, &pc);
    bool is_signal_frame = false;
    const auto end = end_without_cfi(space, pc, is_return_address, is_signal_frame);
    if (end != StackEnd::NoMapping) chain.push_back(pc);
    if (end) return *end;
    target.read_past_stack = false;
    const int status = unw_step(&cursor);
    if (status <= 0) return target.read_past_stack ? StackEnd::SnapshotExhausted : StackEnd::BadRule;
    is_return_address = !is_signal_frame;
  }
  return StackEnd::DepthLimit;
}

}  // namespace scorch::unwind
