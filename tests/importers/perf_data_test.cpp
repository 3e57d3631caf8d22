#include "scorch/importers/perf_data.h"

#include <gmock/gmock.h>
#include <sys/utsname.h>
#include <zstd.h>

#include "../capture/perf_bytes.h"
#include "../capture/transcript.h"
#include "perf_records.h"
#include "scorch/base/error.h"
#include "scorch/capture/kernel_symbols.h"

namespace scorch::importers {
namespace {

using namespace test;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

const std::string kRound = perf_record(kFinishedRoundRecord, 0, "");

std::string counted(const std::string& text) {
  std::string out;
  append_value(out, static_cast<uint32_t>(padded(text).size()));
  return out + padded(text);
}

std::string attr_bytes() {
  std::string bytes;
  append_value(bytes, identified_attr());
  return bytes;
}

std::string build_id_record(const std::string& path, uint64_t id) {
  return perf_record(kBuildIdRecord, PERF_RECORD_MISC_USER,
                     std::string(4, '\0') + words({id, 0, 0}) + padded(path));
}

// One event with id 1; then build ids, the host's name and the kernel's release.
std::string file_mode(const std::string& data, const std::string& build_ids = "",
                      const std::string& host = "far", const std::string& release = "5.0") {
  constexpr uint64_t kIds = 104, kAttrs = kIds + 8, kEntry = sizeof(perf_event_attr) + 16,
                     kData = kAttrs + kEntry;
  std::string file = "PERFILE2" +
                     words({104, kEntry, kAttrs, kEntry, kData, data.size(), 0, 0, 0b11100, 0, 0, 0, 1}) +
                     attr_bytes() + words({kIds, 8}) + data;
  std::string features;
  const uint64_t start = file.size() + 3 * 16;
  for (const std::string& feature : {build_ids, counted(host), counted(release)}) {
    file += words({start + features.size(), feature.size()});
    features += feature;
  }
  return file + features;
}

std::string pipe_mode(const std::string& data) {
  return "PERFILE2" + words({16}) + perf_record(kAttrRecord, 0, attr_bytes() + words({1})) + data;
}

std::string mapping(uint64_t time, const std::string& path, uint16_t mode = PERF_RECORD_MISC_USER,
                    uint64_t offset = 0) {
  return side_record(PERF_RECORD_MMAP, mode, words({halves(7, 8), 0x1000, 0x1000, offset}) + padded(path),
                     time);
}

// As perf does it: one stream, flushed but never ended, in pieces that ignore the inner records.
std::string compressed(const std::string& records, uint32_t type, size_t piece_bytes) {
  std::string stream(ZSTD_compressBound(records.size()), '\0'), out;
  ZSTD_CCtx* context = ZSTD_createCCtx();
  ZSTD_inBuffer input{records.data(), records.size(), 0};
  ZSTD_outBuffer output{stream.data(), stream.size(), 0};
  ZSTD_compressStream2(context, &output, &input, ZSTD_e_flush);
  ZSTD_freeCCtx(context);
  stream.resize(output.pos);
  for (size_t at = 0; at < stream.size(); at += piece_bytes) {
    const std::string piece = stream.substr(at, piece_bytes);
    out += perf_record(type, 0, type == kCompressedRecord ? piece : words({piece.size()}) + padded(piece));
  }
  return out;
}

struct Replay : testing::Test {
  void read(const std::string& file, std::vector<Bytes> thread_files = {}) {
    records.lines.clear();
    warnings = read_perf_data({as_bytes(file), std::move(thread_files)}, records);
  }
  std::vector<uint64_t> sample_times() const {
    std::vector<uint64_t> times;
    for (const std::string& line : records.only("sample"))
      times.push_back(std::stoull(line.substr(line.find(' '))));
    return times;
  }
  Transcript records;
  std::vector<std::string> warnings;
};

TEST_F(Replay, OrdersRecordsAcrossRoundsAndGivesMappingsTheirBuildIds) {
  const std::string data = sample_record(1, 30) + kRound + mapping(10, "/app") +
                           perf_record(63, 0, words({1, 2, 3})) + perf_record(200, 0, "") +
                           sample_record(1, 40) + kRound + sample_record(1, 35);
  const std::string ids = build_id_record("/app", 0xab);
  for (const std::string& file : {file_mode(data, ids), pipe_mode(data + ids)}) {
    read(file);
    EXPECT_THAT(sample_times(), ElementsAre(30, 35, 40));
    EXPECT_THAT(records.lines.at(0), HasSubstr("false true 0 cpu-clock:1:0:1000"));
    EXPECT_EQ(records.lines.at(2), "map 10 7 1000+1000@0 /app id=ab00000000000000 0:0:0");
    EXPECT_THAT(warnings, ElementsAre());
  }
}

TEST_F(Replay, JoinsRecordsThatStraddleCompressedOnes) {
  std::string data;
  std::vector<uint64_t> times;
  for (uint64_t time = 1; time <= 300; ++time) {
    data += sample_record(1, time, std::string(40'000 + time * 8, static_cast<char>(time)));
    times.push_back(time);
  }
  for (const uint32_t type : {kCompressedRecord, kCompressed2Record}) {
    read(file_mode(compressed(data, type, 101)));
    EXPECT_EQ(sample_times(), times);
  }
}

TEST_F(Replay, SkipsThePayloadsThatTrailARecord) {
  const std::string decoy = sample_record(1, 99);
  read(pipe_mode(perf_record(kTracingDataRecord, 0, words({decoy.size()})) + decoy +
                 perf_record(kAuxtraceRecord, 0, words({decoy.size(), 0, 0, 0, 0})) + decoy +
                 sample_record(1, 5)));
  EXPECT_THAT(sample_times(), ElementsAre(5));
}

TEST_F(Replay, MergesTheFilesOfRecordingThreads) {
  const std::string first = sample_record(1, 1) + sample_record(1, 4),
                    second = sample_record(1, 2) + sample_record(1, 3);
  read(file_mode(kRound), {as_bytes(first), as_bytes(second)});
  EXPECT_THAT(sample_times(), ElementsAre(1, 2, 3, 4));
}

TEST_F(Replay, ReadsAFileCutAtAnyByteAsFarAsItGoes) {
  const std::string sample = sample_record(1, 5), file = file_mode(sample + sample + sample);
  const size_t data_start = file.find(sample);
  for (size_t size = 8; size < file.size(); ++size) {
    if (size < data_start) {
      EXPECT_THAT([&] { read(file.substr(0, size)); }, ThrowsMessage<Error>(HasSubstr("cut short")));
      continue;
    }
    read(file.substr(0, size));
    EXPECT_EQ(sample_times().size(), std::min<size_t>((size - data_start) / sample.size(), 3)) << size;
    EXPECT_THAT(warnings, ElementsAre(HasSubstr("cut short"))) << size;
  }
}

TEST_F(Replay, CountsALossOnceAndWarnsOfMalformedRecords) {
  read(file_mode(side_record(PERF_RECORD_LOST, 0, words({1, 6}), 1) +
                 perf_record(PERF_RECORD_SAMPLE, 0, words({1})) +
                 side_record(PERF_RECORD_LOST_SAMPLES, 0, words({7}), 0)));
  EXPECT_THAT(records.only("lost"), ElementsAre("lost 7"));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("malformed")));
}

TEST_F(Replay, UsesThisKernelsSymbolsOnlyForThisBoot) {
  const auto symbols = capture::KernelSymbols::of_this_kernel();
  const auto anchor = symbols.address_of("_stext"), address = symbols.address_of("schedule");
  if (!anchor || !address) GTEST_SKIP() << "the kernel hides its addresses";
  utsname system{};
  uname(&system);
  const auto named = [&](uint64_t at, const std::string& host, const std::string& release) {
    read(file_mode(
        mapping(0, "[kernel.kallsyms]_stext", PERF_RECORD_MISC_KERNEL, at) +
            perf_record(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL, words({1, *address + 1, 0, 5})),
        "", host, release));
    return records.only("symbol");
  };
  EXPECT_THAT(named(*anchor, system.nodename, system.release), ElementsAre(HasSubstr(" schedule ")));
  EXPECT_THAT(named(*anchor + 0x200000, system.nodename, system.release), ElementsAre());
  EXPECT_THAT(named(*anchor, "far", system.release), ElementsAre());
  EXPECT_THAT(named(*anchor, system.nodename, "5.0"), ElementsAre());
}

}  // namespace
}  // namespace scorch::importers
