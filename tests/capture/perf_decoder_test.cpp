#include "scorch/capture/perf_decoder.h"

#include <gmock/gmock.h>

#include "perf_bytes.h"
#include "scorch/base/error.h"
#include "scorch/capture/kernel_symbols.h"
#include "transcript.h"

namespace scorch::capture {
namespace {

using namespace test;
using Lines = std::vector<std::string>;

Lines decoded(PerfDecoder& decoder, const Lines& records) {
  Transcript transcript;
  for (const std::string& record : records) decoder.decode(as_bytes(record), transcript);
  decoder.finish(transcript);
  return transcript.lines;
}

Lines decoded(const perf_event_attr& attr, const Lines& records, Arch arch = Arch::X86_64,
              EventRole role = EventRole::Samples) {
  PerfDecoder decoder(arch);
  decoder.add_attr(attr, 0, role);
  return decoded(decoder, records);
}

perf_event_attr stack_copy_attr(uint64_t registers) {
  perf_event_attr attr = identified_attr(PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
  attr.sample_regs_user = registers;
  return attr;
}

TEST(PerfDecoder, SplitsACallChainAtItsContextMarkers) {
  const auto attr = identified_attr(PERF_SAMPLE_CALLCHAIN);
  EXPECT_EQ(
      decoded(attr, {sample_record(1, 5, words({5, PERF_CONTEXT_KERNEL, 0xa, 0xb, PERF_CONTEXT_USER, 0xc}),
                                   PERF_RECORD_MISC_KERNEL),
                     sample_record(1, 6, words({0})),
                     sample_record(1, 8, words({2, PERF_CONTEXT_GUEST_KERNEL, 0xa}),
                                   PERF_RECORD_MISC_GUEST_KERNEL)}),
      (Lines{"sample 5 7/8 e0 x1000 k[a,b] u[c]", "sample 6 7/8 e0 x1000 k[] u[1234]",
             "sample 8 7/8 e0 x1000 k[] u[0]"}));
}

TEST(PerfDecoder, TakesAnOffCpuSampleFromItsRawData) {
  auto attr = identified_attr(PERF_SAMPLE_RAW);
  attr.config = PERF_COUNT_SW_BPF_OUTPUT;
  const auto with_raw = [](const std::string& raw) {
    std::string sized;
    append_value(sized, static_cast<uint32_t>(raw.size() + 4));
    return sample_record(1, 5, sized + raw + std::string(4, '\0'), PERF_RECORD_MISC_KERNEL);
  };
  EXPECT_EQ(decoded(attr, {with_raw(words({halves(20, 21), 900, 3, PERF_CONTEXT_USER, 0xa, 0xb, 0})),
                           with_raw(words({1, 2, 3, 4, 5, 6, 7}))}),
            (Lines{"sample 5 20/21 e0 x900 k[] u[a,b]", "sample 5 7/8 e0 x1000 k[1234] u[]"}));
}

TEST(PerfDecoder, JoinsDeferredUserFramesToTheirSamples) {
  const auto deferred = [](uint64_t time, uint64_t cookie) {
    return sample_record(1, time, words({4, PERF_CONTEXT_KERNEL, 0xa, static_cast<uint64_t>(-640), cookie}),
                         PERF_RECORD_MISC_KERNEL);
  };
  EXPECT_EQ(decoded(identified_attr(PERF_SAMPLE_CALLCHAIN),
                    {deferred(1, 98), deferred(2, 99), side_record(22, 0, words({99, 2, 0xb, 0xc}), 3),
                     deferred(4, 100)}),
            (Lines{"sample 1 7/8 e0 x1000 k[a] u[]", "sample 2 7/8 e0 x1000 k[a] u[b,c]",
                   "sample 4 7/8 e0 x1000 k[a] u[]"}));
}

TEST(PerfDecoder, RenumbersRegistersAndKeepsOnlyTheValidStack) {
  constexpr uint64_t kBxSpIpFlagsR8 = 1 << 1 | 1 << 7 | 1 << 8 | 1 << 9 | 1 << 16;
  const std::string stack = words({16, 0x11, 0x22, 8});
  EXPECT_EQ(decoded(stack_copy_attr(kBxSpIpFlagsR8),
                    {sample_record(1, 5, words({PERF_SAMPLE_REGS_ABI_64, 0xb, 0x5b, 0x1b, 0xf, 0x8}) + stack),
                     sample_record(1, 6, words({PERF_SAMPLE_REGS_ABI_32, 0xb, 0x5b, 0x1b, 0xf, 0x8}) + stack,
                                   PERF_RECORD_MISC_KERNEL),
                     sample_record(1, 7, words({PERF_SAMPLE_REGS_ABI_NONE, 0}), PERF_RECORD_MISC_KERNEL)}),
            (Lines{"sample 5 7/8 e0 x1000 k[] u[] r3=b r7=5b r8=8 r16=1b stack 1100000000000000",
                   "sample 6 7/8 e0 x1000 k[1234] u[] r3=b r7=5b r8=8 r16=1b stack 1100000000000000",
                   "sample 7 7/8 e0 x1000 k[1234] u[]"}));
  EXPECT_EQ(decoded(stack_copy_attr(uint64_t{7} << 30),
                    {sample_record(1, 5, words({PERF_SAMPLE_REGS_ABI_64, 1, 2, 3, 0}))}, Arch::Aarch64),
            Lines{"sample 5 7/8 e0 x1000 k[] u[] r30=1 r31=2 r32=3"});
  // 32-bit Arm is not unwound.
  EXPECT_EQ(
      decoded(stack_copy_attr(uint64_t{7} << 30),
              {sample_record(1, 5, words({PERF_SAMPLE_REGS_ABI_32, 1, 2, 3, 0}), PERF_RECORD_MISC_KERNEL)},
              Arch::Aarch64),
      Lines{"sample 5 7/8 e0 x1000 k[1234] u[3]"});
}

TEST(PerfDecoder, TakesCallersFromTheBranchCallStack) {
  auto attr = identified_attr(PERF_SAMPLE_RAW | PERF_SAMPLE_BRANCH_STACK);
  attr.branch_sample_type = PERF_SAMPLE_BRANCH_CALL_STACK | PERF_SAMPLE_BRANCH_HW_INDEX;
  EXPECT_EQ(decoded(attr, {sample_record(1, 5, words({halves(4, 0), 2, 0, 0x20, 0x1200, 0, 0x30, 0x10, 0}))}),
            Lines{"sample 5 7/8 e0 x1000 k[] u[1234,21,31]"});
}

TEST(PerfDecoder, WeighsEachMemberOfASampledGroupByItsOwnCount) {
  auto attr = identified_attr(PERF_SAMPLE_READ);
  attr.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID | PERF_FORMAT_TOTAL_TIME_ENABLED;
  PerfDecoder decoder;
  decoder.add_id(1, decoder.add_attr(attr, 0));
  decoder.add_id(2, decoder.add_attr(attr, 1));
  EXPECT_EQ(decoded(decoder,
                    {sample_record(1, 5, words({2, 0, 100, 1, 7, 2})),
                     sample_record(1, 6, words({2, 0, 130, 1, 7, 2})), sample_record(3, 7, words({0, 0}))}),
            (Lines{"sample 5 7/8 e0 x100 k[] u[1234]", "sample 5 7/8 e1 x7 k[] u[1234]",
                   "sample 6 7/8 e0 x30 k[] u[1234]"}));
  EXPECT_EQ(decoder.unknown_samples(), 1);
}

TEST(PerfDecoder, DecodesTheRecordsAroundSamples) {
  const std::string range = words({halves(7, 8), 0x1000, 0x2000, 0x300});
  const Lines records = {
      side_record(PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, words({halves(7, 8)}) + padded("app"), 1),
      side_record(PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER, range + words({0, 42, 0, 5}) + padded("/a"), 2),
      side_record(PERF_RECORD_MMAP2, PERF_RECORD_MISC_MMAP_BUILD_ID,
                  range + words({halves(2, 0xcdab), 0, 0, 5}) + padded("/b"), 3),
      side_record(PERF_RECORD_MMAP, PERF_RECORD_MISC_MMAP_DATA, range + padded("/data"), 4),
      side_record(PERF_RECORD_FORK, 0, words({halves(9, 7), halves(9, 8), 5}), 5),
      side_record(PERF_RECORD_EXIT, 0, words({halves(9, 7), halves(9, 8), 6}), 6),
      side_record(PERF_RECORD_SWITCH, PERF_RECORD_MISC_SWITCH_OUT, "", 7),
      side_record(PERF_RECORD_THROTTLE, 0, words({10, 1, 1}), 10),
      side_record(PERF_RECORD_UNTHROTTLE, 0, words({25, 1, 1}), 25),
      side_record(PERF_RECORD_LOST, 0, words({1, 3}), 26),
      side_record(PERF_RECORD_READ, 0, words({halves(9, 9), 777}), 27),
      side_record(55, 0, "", 28),
      sample_record(1, 29)};
  EXPECT_EQ(decoded(identified_attr(), records, Arch::X86_64, EventRole::Tracking),
            (Lines{"comm 1 7/8 app true", "map 2 7 1000+2000@300 /a id= 42:0:0",
                   "map 3 7 1000+2000@300 /b id=abcd 0:0:0", "fork 5 9/9 7/8", "exit 6 9/9",
                   "switch 7 7/8 true false", "throttled 15", "lost 3"}));
  PerfDecoder decoder;
  decoder.add_attr(identified_attr(), 0);
  EXPECT_EQ(decoder.time_of(as_bytes(records[1])), 2);
  EXPECT_EQ(decoder.time_of(as_bytes(records.back())), 29);
}

TEST(PerfDecoder, RefusesACountThatOverrunsTheRecord) {
  EXPECT_THROW(
      decoded(identified_attr(PERF_SAMPLE_CALLCHAIN), {sample_record(1, 5, words({uint64_t{1} << 61}))}),
      Error);
}

TEST(KernelSymbols, NamesCodeAndNothingElse) {
  const KernelSymbols symbols(
      "0000000000001000 T _text\n0000000000001000 T start\n0000000000001100 t work\n0000000000001200 D "
      "table\n"
      "0000000000900100 t last\t[net]\n0000000000900000 t first\t[net]\n");
  Transcript written;
  std::unordered_set<uint64_t> starts;
  symbols.write_covering({0x900010, 0x1100, 0x1104, 0x1250, 0x990000, 0x10}, starts, written);
  symbols.write_covering({0x1108}, starts, written);
  EXPECT_EQ(written.lines,
            (Lines{"symbol 1000+100 start []", "symbol 1100+100 work []", "symbol 900000+100 first [net]"}));
  EXPECT_EQ(symbols.address_of("_text"), 0x1000);
  EXPECT_TRUE(KernelSymbols("0000000000000000 T hidden\n").empty());
}

}  // namespace
}  // namespace scorch::capture
