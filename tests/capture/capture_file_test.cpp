#include <gmock/gmock.h>
#include <rapidcheck.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <random>
#include <thread>

#include "file_format.h"
#include "frame_codec.h"
#include "scorch/base/error.h"
#include "scorch/base/files.h"
#include "scorch/base/unique_fd.h"
#include "scorch/capture/chain.h"
#include "scorch/capture/clocks.h"
#include "scorch/capture/owned.h"
#include "scorch/capture/reader.h"
#include "scorch/capture/writer.h"
#include "support/run.h"
#include "transcript.h"

namespace scorch::capture {
namespace {

using test::Transcript;
using testing::HasSubstr;
using testing::ThrowsMessage;
using Script = std::function<void(RecordSink&)>;

const Session kSession{
    Arch::X86_64, 100, 200, "./app", "host", "6.1.0", {{"cpu-clock", Unit::Nanoseconds, 999, 0}}};

struct MemoryFile {
  UniqueFd fd{memfd_create("capture", 0)};
  std::string content() const { return std::string(as_text(MappedFile(fd.get(), "capture").bytes())); }
};

std::string written(const Script& script) {
  const MemoryFile file;
  CaptureWriter writer(file.fd.get(), "capture");
  script(writer);
  writer.finish();
  return file.content();
}

std::vector<std::string> transcript_of(const Script& script) {
  Transcript transcript;
  script(transcript);
  return transcript.lines;
}

struct Reading {
  explicit Reading(std::string_view file) {
    MemorySource source(as_bytes(file));
    warning = read_capture(source, transcript).value_or("");
  }
  Transcript transcript;
  std::string warning;
};

void write_stack(RecordSink& sink, int32_t tid, uint64_t address, Bytes stack,
                 std::span<const uint64_t> chain = {}) {
  Registers registers;
  registers.set(sp_register(Arch::X86_64), address);
  sink.write(Sample{.task = {1, tid}, .user_chain = chain, .registers = &registers, .stack = stack});
}

std::vector<uint64_t> noise(size_t words, uint64_t seed) {
  std::vector<uint64_t> values(words);
  std::generate(values.begin(), values.end(), std::mt19937_64(seed));
  return values;
}

// The content of version-1.capture.
void every_kind_of_record(RecordSink& sink) {
  const uint64_t kernel[] = {0xffffffff81000010}, inner[] = {0x1010, 0x1020, 0x1030}, stack[] = {1, 2, 3};
  sink.write(kSession);
  sink.write(Vdso{as_bytes("image")});
  sink.write(Comm{101, {5, 5}, "app", true});
  sink.write(Mapping{102, 5, 0x1000, 0x2000, 0x40, "/opt/app", as_bytes("id"), {3, 4, 5}});
  sink.write(Fork{103, {5, 6}, {5, 5}});
  sink.write(Sample{105, {5, 6}, 1, 0, false, 1000, kernel, inner});
  sink.write(Sample{104, {5, 6}, 0, 0, true, 0, {}, std::span{inner}.subspan(1)});
  write_stack(sink, 5, 0x7008, std::as_bytes(std::span{stack}).subspan(8));
  write_stack(sink, 5, 0x7000, std::as_bytes(std::span{stack}).first(21));
  sink.write(Switch{106, {5, 6}, true, true});
  sink.write(Exit{107, {5, 6}});
  sink.write(CpuTime{108, {5, 6}, 2000});
  sink.write(Lost{9});
  sink.write(Throttled{10});
  sink.write(KernelSymbol{0xffffffff81000000, 0x40, "schedule", "core"});
  sink.write(Note{"a note"});
  sink.write(End{110, {{"page-faults", 11, Unit::Events}}});
}

TEST(CaptureFile, KeepsEveryField) {
  const Reading reading(written(every_kind_of_record));
  EXPECT_EQ(reading.transcript.lines, transcript_of(every_kind_of_record));
  EXPECT_EQ(reading.warning, "");
}

TEST(CaptureFile, StillOpensVersionOne) {
  const Reading reading(
      read_file(test::source_path("tests/capture/corpus/capture/version-1.capture")).value());
  EXPECT_EQ(reading.transcript.lines, transcript_of(every_kind_of_record));
  EXPECT_EQ(reading.warning, "");
}

struct Keeper final : RecordSink {
  void write(const Record& record) override { records.emplace_back(record); }
  std::vector<Owned<Record>> records;
};

TEST(CaptureFile, KeepsWhatEventsAndTotalsMean) {
  const std::string file = written([](RecordSink& sink) {
    sink.write(Session{
        .events = {{"a", Unit::Nanoseconds}, {"b", Unit::Nanoseconds, 0, 0, EventKind::CpuTime, true}}});
    sink.write(End{1, {{"most", 11, Unit::Bytes, Combine::Max}}});
  });
  Keeper kept;
  MemorySource source(as_bytes(file));
  read_capture(source, kept);
  EXPECT_THAT(accounted_clocks(std::get<Session>(kept.records.at(0).get()).events), testing::ElementsAre(1));
  EXPECT_EQ(std::get<End>(kept.records.at(1).get()).totals.at(0).combine, Combine::Max);
}

TEST(CaptureFile, KeepsCpuTotalsAndAllocations) {
  const Script script = [](RecordSink& sink) {
    sink.write(kSession);
    sink.write(CpuTotal{108, 2500, true, 1000});
    sink.write(Allocation{108, {5, 6}, 0x7000, 24, 4096});
    sink.write(Release{109, 5, 0x7000, 8});
  };
  EXPECT_EQ(Reading(written(script)).transcript.lines, transcript_of(script));
}

TEST(CaptureFile, KeepsWalkedChains) {
  const Script script = [](RecordSink& sink) {
    const uint64_t chain[] = {ChainWord::script(3, 40, true).bits(), ChainWord::native(0x1020, true).bits()};
    sink.write(kSession);
    sink.write(ScriptFunction{3, Language::Java, "a.B.c", "B.java", true});
    sink.write(Sample{.user_chain = chain, .chain_end = StackEnd::NoUnwindInfo, .walked = true});
  };
  EXPECT_EQ(Reading(written(script)).transcript.lines, transcript_of(script));
}

TEST(CaptureFile, SkipsUnknownRecordsAndFieldsUnlessTheyMustBeUnderstood) {
  const auto record = [](uint64_t tag, bool must_understand, int64_t later_ns, std::string_view body) {
    std::string bytes;
    append_varint(bytes, tag << 2 | 2 | (must_understand ? 1 : 0));
    append_signed_varint(bytes, later_ns);
    append_string(bytes, body);
    return bytes;
  };
  const std::string exit = record(Schema<Exit>::kTag.number, true, 5, "\x02\x04more");
  Transcript transcript;
  FrameCodec().decode(as_bytes(record(900, false, 100, "new") + exit), transcript);
  EXPECT_THAT(transcript.lines, testing::ElementsAre("exit 105 1/2"));
  EXPECT_THAT([&] { FrameCodec().decode(as_bytes(record(900, true, 100, "new") + exit), transcript); },
              ThrowsMessage<Error>(HasSubstr("newer scorch")));
}

TEST(Owned, OutlivesWhatItsRecordBorrowed) {
  std::string text = "borrowed!";
  std::vector<uint64_t> words{1, 2, 3};
  Registers registers;
  registers.set(7, 42);
  Transcript expected, kept;
  std::vector<Owned<Record>> copies;
  for (const Record& record : std::vector<Record>{
           Sample{
               .kernel_chain = words, .user_chain = words, .registers = &registers, .stack = as_bytes(text)},
           Sample{}, Mapping{.path = text, .build_id = as_bytes(text)}, Comm{.name = text},
           Vdso{as_bytes(text)}, KernelSymbol{.name = text, .module = text}, Note{text}, Lost{3}}) {
    expected.write(record);
    copies.emplace_back(record);
  }
  std::fill(text.begin(), text.end(), 'x');
  std::fill(words.begin(), words.end(), 0);
  registers = {};
  for (const Owned<Record>& copy : copies) kept.write(copy.get());
  EXPECT_EQ(kept.lines, expected.lines);
}

TEST(CaptureFile, RestoresAnySeriesOfStacksAndChains) {
  setenv("RC_PARAMS", "seed=1 max_success=60", 0);
  EXPECT_TRUE(rc::check([] {
    const auto below = [](size_t limit) { return *rc::gen::resize(100, rc::gen::inRange<size_t>(0, limit)); };
    std::vector<uint64_t> memory = noise(40'000, 1);
    const uint64_t base = below(4) == 0 ? UINT64_MAX - 200'000 : 0x7ffc0000;
    Transcript expected;
    const std::string file = written([&](RecordSink& writer) {
      writer.write(kSession);
      expected.write(kSession);
      for (size_t left = below(30); left > 0; --left) {
        for (size_t changes = below(20); changes > 0; --changes) memory[below(2000)] = below(3);
        const size_t offset = below(below(3) == 0 ? 250'000 : 9000),
                     size = below(below(3) == 0 ? kMaxStackBytes + 1 : 2000);
        const auto chain = std::span{memory}.first(40 + below(2)).last(below(40));
        const auto tid = static_cast<int32_t>(below(3));
        for (RecordSink* sink : {&writer, static_cast<RecordSink*>(&expected)})
          write_stack(*sink, tid, base + offset, std::as_bytes(std::span{memory}).subspan(offset, size),
                      chain);
      }
    });
    RC_ASSERT(Reading(file).transcript.lines == expected.lines);
  }));
}

TEST(CaptureFile, StoresOnlyWhatChanged) {
  std::vector<uint64_t> stack = noise(8000, 1), chain = noise(20'000, 2);
  const std::string file = written([&](RecordSink& sink) {
    sink.write(kSession);
    for (size_t i = 0; i < 50; ++i) {
      stack[i * 100] = chain[i] = i;
      write_stack(sink, 1, 0x10000 + i * 8, std::as_bytes(std::span{stack}.subspan(i)),
                  std::span{chain}.subspan(i));
    }
  });
  EXPECT_LT(file.size(), (stack.size() + chain.size()) * sizeof(uint64_t) * 21 / 10);
}

// Each thread is new, so this passes the bounds on a frame and on its history several times.
void many_threads(RecordSink& sink) {
  const std::vector<uint64_t> zeros(8000), busy = noise(8000, 3);
  sink.write(kSession);
  for (int32_t tid = 0; tid < 1500; ++tid)
    write_stack(sink, tid, 0x10000, std::as_bytes(std::span{tid < 100 ? busy : zeros}));
  sink.write(End{});
}

TEST(CaptureFile, ReadsBackThousandsOfThreads) {
  EXPECT_EQ(Reading(written(many_threads)).transcript.lines, transcript_of(many_threads));
}

// Waits, writing nothing more, until the first frame is in the file.
std::pair<std::string, size_t> two_frames() {
  const MemoryFile file;
  CaptureWriter writer(file.fd.get(), "capture");
  const uint64_t header_size = writer.bytes_stored();
  writer.write(kSession);
  for (int waits = 0; waits < 3000 && writer.bytes_stored() == header_size; ++waits)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  const size_t first_end = writer.bytes_stored();
  writer.write(End{});
  writer.finish();
  return {file.content(), first_end};
}

TEST(CaptureFile, FlushesWhenIdleAndSurvivesACutOrAFlipAtAnyByte) {
  const auto made = two_frames();
  const std::string& file = made.first;
  for (size_t size = 0; size < file.size(); ++size) {
    if (size < made.second) {
      EXPECT_THAT([&] { Reading{file.substr(0, size)}; }, ThrowsMessage<Error>(HasSubstr("cut short")))
          << size;
      continue;
    }
    const Reading cut(file.substr(0, size));
    EXPECT_EQ(cut.transcript.lines.size(), 1) << size;
    EXPECT_THAT(cut.warning, HasSubstr("cut short"));
    std::string flipped = file;
    flipped[size] ^= 1;
    const Reading damaged(flipped);
    EXPECT_EQ(damaged.transcript.lines.size(), 1) << size;
    EXPECT_NE(damaged.warning, "");
  }
}

TEST(CaptureFile, RefusesANewerVersion) {
  std::string file = written(every_kind_of_record);
  file[kCaptureMagic.size()] = kCaptureVersion + 1;
  EXPECT_THAT([&] { Reading{file}; }, ThrowsMessage<Error>(HasSubstr("newer scorch")));
}

TEST(CaptureFile, KeepsWhatWasWrittenWhenTheDiskFills) {
  const MemoryFile file;
  CaptureWriter writer(file.fd.get(), "out.data");
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{5 << 20, usual.rlim_max};
  setrlimit(RLIMIT_FSIZE, &small);
  writer.write(kSession);
  for (int32_t tid = 0; tid < 200; ++tid) {
    const std::vector<uint64_t> stack = noise(8000, tid);
    write_stack(writer, tid, 0x10000, std::as_bytes(std::span{stack}));
  }
  EXPECT_THAT([&] { writer.finish(); }, ThrowsMessage<Error>(HasSubstr("cannot write out.data")));
  setrlimit(RLIMIT_FSIZE, &usual);
  EXPECT_TRUE(writer.failed());
  const Reading reading(file.content());
  EXPECT_GT(reading.transcript.only("sample").size(), 0);
  EXPECT_THAT(reading.warning, HasSubstr("cut short"));
}

}  // namespace
}  // namespace scorch::capture
