#include "../capture/perf_bytes.h"
#include "capped.h"
#include "scorch/base/format.h"
#include "scorch/profile/profile_file.h"
#include "sections.h"

namespace scorch::test {
namespace {

using profile_file::compress;
using testing::HasSubstr;

constexpr size_t kMegabyte = size_t{1} << 20;

std::string varints(std::initializer_list<uint64_t> values) {
  std::string bytes;
  for (const uint64_t value : values) append_varint(bytes, value);
  return bytes;
}

// These follow docs/capture-format.md, and not the writer, which keeps within the limits.
std::string frame_of(const std::string& records) {
  const std::string packed = compress(records);
  std::string size;
  append_value(size, static_cast<uint32_t>(packed.size()));
  return size + packed;
}

std::string capture_start(uint64_t events = 1) {
  const std::string session = varints({0, 1, 0, 0, 0, 0, 0, events}) +
                              repeated(varints({1, 'e', 0, 0, 1}), events) + varints({0, 0, 0});
  return std::string("SCORCHCP\1\0\0\0", 12) + frame_of(session);
}

// Up to its chains.
std::string sample_start(uint64_t flags, uint64_t tid = 1) {
  return varints({1, flags, 2, 2 * tid, 0, 0, 2, 0});
}

using CaptureLimits = Capped;

TEST_F(CaptureLimits, OfOneRecord) {
  expect_file_refused(capture_start(257), "257 events, and the limit is 256");
  expect_file_refused(capture_start(4097), "limit of 4096");
  expect_file_refused(capture_start() + frame_of(sample_start(0) + varints({65'537, 0, 0})),
                      "limit of 64 KB");
  expect_file_refused(capture_start() + frame_of(sample_start(4) + varints({0, 0, 0, kMegabyte + 1})),
                      "limit of 1048576 addresses");
}

TEST_F(CaptureLimits, OfOneFrame) {
  expect_file_refused(capture_start() + frame_of(std::string(32 * kMegabyte + 1, 8)), "limit of 32 MB");
  std::string threads;
  for (uint64_t tid = 1; tid <= 1025; ++tid) threads += sample_start(0, tid) + varints({65'536, 0});
  expect_file_refused(capture_start() + frame_of(threads), "limit of 64 MB");
}

TEST_F(CaptureLimits, OfTheWholeFile) {
  const std::string note = varints({12, 8 * kMegabyte}) + std::string(8 * kMegabyte, 'x');
  expect_file_refused(capture_start() + repeated(frame_of(note), 200), "expands more than 10000 times");
  const std::string samples = frame_of(repeated(sample_start(0) + varints({0}), 20'000));
  expect_file_refused(capture_start() + repeated(samples, 200'000), "more than 16 records");
}

class PerfDataLimits : public Capped {
 protected:
  static std::string start(uint64_t events = 1) {
    constexpr uint32_t kAttrRecord = 64;
    std::string file = "PERFILE2" + words({16}), attr;
    append_value(attr, identified_attr());
    for (uint64_t id = 1; id <= events; ++id) file += perf_record(kAttrRecord, 0, attr + words({id}));
    return file;
  }
  static std::string packed(const std::string& records) {
    constexpr uint32_t kCompressedRecord = 81;
    return perf_record(kCompressedRecord, 0, compress(records));
  }
};

TEST_F(PerfDataLimits, Events) {
  expect_file_refused(start(257), "257 events, and the limit is 256");
  expect_file_refused(start(16'385), "limit of 16384");
}

TEST_F(PerfDataLimits, CompressedRecords) {
  const std::string huge = std::string(0xf8f8, '\xf8');
  expect_file_refused(start() + repeated(packed(repeated(huge, 100)), 1000), "expands more than 10000 times");
  expect_file_refused(start() + repeated(packed(repeated(sample_record(1, 5), 10'000)), 200'000),
                      "more than 16 records");
}

TEST_F(PerfDataLimits, ACompressedFile) {
  SKIP_WITHOUT_PROGRAM("zstd");
  box.write("start", start());
  box.write("samples", repeated(sample_record(1, 5), 10'000));
  expect_refusal("zstd -q start samples; cat start.zst $(yes samples.zst | head -200) | scorch report -i -",
                 "more than 16 records");
}

// Without the ends of rounds, 1.2 GB of records wait to be put in time order.
TEST_F(PerfDataLimits, LargeRecordsJustWithinTheLimitAreRead) {
  box.write("input",
            start() + repeated(packed(repeated(sample_record(1, 5, std::string(60'000, '\0')), 10)), 2000));
  const Result result = run("scorch report -i input");
  EXPECT_THAT(result.out, HasSubstr("20,000 samples")) << result.err;
}

class ProfileLimits : public Capped {
 protected:
  using Tag = profile_file::Tag;

  static std::string file_of(const std::vector<profile_file::Section>& sections) {
    Output out;
    profile_file::write_sections(sections, out);
    return out.text();
  }
  static std::string claiming(Tag tag, size_t count, size_t rows, size_t bytes) {
    Output empty;
    write_profile({}, empty);
    const std::string start = empty.text(), zeros = compress(std::string(bytes, '\0'));
    std::vector<profile_file::Section> sections = profile_file::read_sections(as_bytes(start));
    sections.insert(sections.end(), count, {tag, rows, as_bytes(zeros)});
    return file_of(sections);
  }
};

TEST_F(ProfileLimits, Tables) {
  expect_file_refused(claiming(Tag::Samples, 1, 65'537, kMegabyte), "the limit is 65536");
  expect_file_refused(claiming(Tag::Samples, 4097, 65'536, kMegabyte), "the limit is 268435456");
  expect_file_refused(claiming(Tag::Frames, 1, 1, 257), "the limit is 256 bytes");
  const std::string run = compress(std::string(12, '\0') + varints({257}));
  expect_file_refused(file_of({{Tag::Run, 1, as_bytes(run)}}), "257 items, and the limit is 256");
}

TEST_F(ProfileLimits, Names) {
  expect_file_refused(claiming(Tag::Strings, 4097, 1, kMegabyte), "limit of 4 GiB");
  expect_file_refused(claiming(Tag::Strings, 2000, 1, kMegabyte), "expands more than 10000 times");
  expect_file_refused(claiming(Tag::Strings, 1, kMegabyte, kMegabyte), "more than 64 share a byte");
}

TEST_F(ProfileLimits, ASection) {
  // A zstd frame that states its size, and then holds runs of 128 KB.
  constexpr uint32_t kRuns = 2049;
  std::string frame = "\x28\xB5\x2F\xFD\xA0";
  append_value(frame, kRuns << 17);
  frame += repeated({"\x02\x00\x10x", 4}, kRuns - 1) + std::string("\x03\x00\x10x", 4);
  expect_file_refused(file_of({{Tag::Run, 1, as_bytes(frame)}}), "limit of 256 MiB");
}

using OrdinaryUse = Capped;

TEST_F(OrdinaryUse, RecordingAndEveryReaderFitInTheCap) {
  SKIP_WITHOUT_PERF();
  const Result result = run(R"(set -e; work='for ((i = 0; i < 50000; ++i)); do :; done'
    scorch record --raw -o capture -- bash -c "$work"; scorch record -- bash -c "$work"
    scorch flame -i capture; scorch diff capture scorch.data; scorch merge capture scorch.data -o both
    scorch script -i both | scorch report -i -)");
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_THAT(result.out, HasSubstr("execute_command"));
}

}  // namespace
}  // namespace scorch::test
