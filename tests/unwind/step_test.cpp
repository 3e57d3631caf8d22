#include <dwarf.h>
#include <gmock/gmock.h>

#include "architecture.h"
#include "expression.h"
#include "scorch/unwind/jit_map.h"
#include "scorch/unwind/walker.h"

namespace scorch::unwind {
namespace {

constexpr unsigned kRbx = 3, kRbp = 6, kRsp = 7, kRip = 16;
constexpr uint64_t kBase = 0x7000;

StackView view_of(const std::vector<uint64_t>& words) { return {kBase, std::as_bytes(std::span{words})}; }

Registers x86_registers(uint64_t sp, uint64_t bp = 0, uint64_t pc = 0) {
  Registers registers;
  for (unsigned number = 0; number <= kRip; ++number) registers.set(number, 0x55);
  registers.set(kRsp, sp);
  registers.set(kRbp, bp);
  registers.set(kRip, pc);
  return registers;
}

constexpr Rule kPushedRbx{.cfa_offset = 16,
                          .return_offset = -8,
                          .saved = 1U << kRbx,
                          .slots = {-1},
                          .cfa_register = kRsp,
                          .kind = Rule::Kind::Offsets};

TEST(Step, RestoresSavedRegistersAndForgetsScratchOnes) {
  Registers registers = x86_registers(kBase, 0x99);
  EXPECT_EQ(step(Arch::X86_64, kPushedRbx, registers, view_of({0xb, 0x4000})).return_slot, kBase + 8);
  EXPECT_EQ(registers.value[kRip], 0x4000U);
  EXPECT_EQ(registers.value[kRsp], kBase + 16);
  EXPECT_EQ(registers.value[kRbx], 0xbU);
  EXPECT_EQ(registers.value[kRbp], 0x99U);
  EXPECT_FALSE(registers.has(0));
}

TEST(Step, KeepsARegisterThatAnEpilogueHasPopped) {
  Rule after_pop = kPushedRbx;
  after_pop.cfa_offset = 8;
  Registers registers = x86_registers(kBase);
  EXPECT_FALSE(step(Arch::X86_64, after_pop, registers, view_of({0x4000})).end);
  EXPECT_EQ(registers.value[kRbx], 0x55U);
}

TEST(Step, ChangesNothingWhenTheCopyEnds) {
  Registers registers = x86_registers(kBase);
  EXPECT_EQ(step(Arch::X86_64, kPushedRbx, registers, view_of({0xb})).end, StackEnd::SnapshotExhausted);
  EXPECT_EQ(registers.value, x86_registers(kBase).value);
}

TEST(Step, UsesTheLinkRegisterOnceAndStripsItsSignature) {
  const Rule leaf{.cfa_register = 31, .kind = Rule::Kind::LinkRegister};
  Registers registers;
  registers.set(31, kBase);
  registers.set(kLinkRegister, 0x002a'0000'0040'1000);
  EXPECT_FALSE(step(Arch::Aarch64, leaf, registers, {}).end);
  EXPECT_EQ(registers.value[32], 0x401000U);
  EXPECT_EQ(step(Arch::Aarch64, leaf, registers, {}).end, StackEnd::BadRule);
}

TEST(Expression, FindsTheFrameOfALazyPltStub) {
  const Expression cfa{{DW_OP_breg7, 8}, {DW_OP_breg16}, {DW_OP_lit15}, {DW_OP_and}, {DW_OP_lit11},
                       {DW_OP_ge},       {DW_OP_lit3},   {DW_OP_shl},   {DW_OP_plus}};
  EXPECT_EQ(evaluate(cfa, x86_registers(kBase, 0, 0x1026), {}, 0).result, kBase + 8);
  EXPECT_EQ(evaluate(cfa, x86_registers(kBase, 0, 0x102b), {}, 0).result, kBase + 16);
}

TEST(Expression, RefusesLoopsUnderflowAndDivisionByZero) {
  for (const Expression& bad : {Expression{{DW_OP_skip, static_cast<uint64_t>(-3)}}, Expression{{DW_OP_plus}},
                                Expression{{DW_OP_lit1}, {DW_OP_lit0}, {DW_OP_div}}, Expression{}}) {
    EXPECT_EQ(evaluate(bad, {}, {}, 0).failure, StackEnd::BadRule);
  }
}

TEST(AddressSpace, ANewMappingSplitsTheOneBelowIt) {
  Module below{Arch::X86_64}, above{Arch::X86_64};
  AddressSpace space;
  space.map({0x1000, 0x5000, 0x100, &below});
  space.map({0x2000, 0x3000, 0, &above});
  EXPECT_EQ(space.find(RuntimeAddr{0x1fff})->module, &below);
  EXPECT_EQ(space.find(RuntimeAddr{0x2000})->module, &above);
  EXPECT_EQ(raw(space.find(RuntimeAddr{0x3000})->offset_of(RuntimeAddr{0x3000})), 0x2100U);
  EXPECT_EQ(space.find(RuntimeAddr{0x5000}), nullptr);
}

TEST(Walker, StopsOnAFramePointerThatLoopsOrLeadsNowhere) {
  Module jit{Arch::X86_64};
  AddressSpace space;
  space.map({0x1000, 0x2000, 0x1000, &jit});
  const auto end_of = [&](const std::vector<uint64_t>& words, uint64_t bp) {
    Registers registers = x86_registers(kBase, bp, 0x1100);
    WalkedStack frames;
    return Walker{Arch::X86_64}.walk(space, registers, view_of(words), frames);
  };
  EXPECT_EQ(end_of({kBase, 0x1200}, kBase), StackEnd::NoProgress);
  EXPECT_EQ(end_of({0, 0}, kBase), StackEnd::NoUnwindInfo);
  EXPECT_EQ(end_of({0, 0}, 42), StackEnd::NoUnwindInfo);
}

TEST(JitMap, ReadsAPerfMapHoweverItWasSaved) {
  JitMap map;
  map.read_perf_map(
      "\xef\xbb\xbf"
      "1000 10 old one\r\n\na title\n0x1000 0X8 int A.f(int)\n20A0 4 last");
  EXPECT_EQ(map.find(0x1004, UINT64_MAX)->name, "int A.f(int)");
  EXPECT_EQ(map.find(0x100c, UINT64_MAX)->name, "old one");
  EXPECT_EQ(map.find(0x20a3, UINT64_MAX)->name, "last");
  EXPECT_EQ(map.find(0x1010, UINT64_MAX), nullptr);
}

TEST(JitMap, CompletesANameThatWasReadHalfWritten) {
  JitMap map;
  map.read_perf_map("2000 10 first\n1000 10 Led");
  map.read_perf_map("2000 10 first\n1000 10 Ledger.total\n3000 10 Ledger.totals\n");
  // The code may have run before its line was written.
  for (const uint64_t map_bytes : {uint64_t{0}, UINT64_MAX})
    EXPECT_EQ(map.find(0x1000, map_bytes)->name, "Ledger.total") << map_bytes;
  EXPECT_EQ(map.find(0x3000, UINT64_MAX)->name, "Ledger.totals");
}

TEST(JitMap, TellsReusedAddressesApartByTime) {
  std::string dump;
  append_value(dump, std::array<uint32_t, 10>{0x4a695444, 1, 40});
  for (const auto& [time, name] : {std::pair(100, "one"), std::pair(200, "two")}) {
    append_value(dump, std::array<uint32_t, 2>{0, 60});
    append_value(dump, std::array<uint64_t, 6>{static_cast<uint64_t>(time), 0, 0, 0x1000, 16, 0});
    dump.append(name, 4);
  }
  JitMap map;
  map.read_jitdump(as_bytes(dump + "a cut record"));
  EXPECT_EQ(map.find(0x1000, 199)->name, "one");
  EXPECT_EQ(map.find(0x1000, 200)->name, "two");
}

}  // namespace
}  // namespace scorch::unwind
