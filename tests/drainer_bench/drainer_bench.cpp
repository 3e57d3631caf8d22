// Measures the drainer's ceiling. It turns the samples of a real capture back into the kernel's records,
// fills rings with them, and times the way from there to the compressed file.
//
//   scorch record --raw --unwinder libunwind -o app.raw -- ./app
//   drainer_bench app.raw [RINGS]

#include <fcntl.h>

#include <bit>
#include <cstdio>
#include <deque>

#include "fake_ring.h"
#include "kernel_namer.h"
#include "rings/ring_source.h"
#include "sampled_event.h"
#include "scorch/base/clock.h"
#include "scorch/base/text.h"
#include "scorch/capture/reader.h"
#include "scorch/capture/writer.h"
#include "scorch/resolve/live_unwinder.h"
#include "source_merger.h"

namespace scorch {
namespace {

constexpr size_t kRingBytes = 8 << 20;
constexpr size_t kRecordWords = 65528 / 8 - 1;
constexpr uint64_t kLeastSamples = 50'000;

std::vector<unsigned> dwarf_numbers_in_perf_order() {
  if (kHostArch == Arch::X86_64)
    return {0, 3, 2, 1, 4, 5, 6, 7, 16, 32, 32, 32, 8, 9, 10, 11, 12, 13, 14, 15};
  std::vector<unsigned> numbers;
  while (numbers.size() < Registers::kMax) numbers.push_back(numbers.size());
  return numbers;
}

// Keeps each sample as the words of its record up to the end of its stack, and passes on what a sample needs.
class Loader final : public capture::RecordSink {
 public:
  static constexpr size_t kTimeWord = 3;
  struct Kept {
    std::vector<uint64_t> words;
    uint64_t stack_bytes;
  };

  explicit Loader(capture::RecordSink& next) : next_(next) {}

  void write(const capture::Record& record) override {
    const auto* sample = std::get_if<capture::Sample>(&record);
    if (sample != nullptr && sample->registers != nullptr) keep(*sample);
    if (sample == nullptr && !std::holds_alternative<capture::Exit>(record) &&
        !std::holds_alternative<capture::End>(record))
      next_.write(record);
  }

  std::vector<Kept> samples;

 private:
  void keep(const capture::Sample& sample) {
    std::vector<uint64_t> words{1,
                                sample.registers->value[pc_register(kHostArch)],
                                std::bit_cast<uint64_t>(sample.task),
                                0,
                                sample.cpu,
                                sample.period,
                                sample.kernel_chain.size() + 1,
                                PERF_CONTEXT_KERNEL};
    words.insert(words.end(), sample.kernel_chain.begin(), sample.kernel_chain.end());
    words.push_back(PERF_SAMPLE_REGS_ABI_64);
    for (const unsigned number : dwarf_numbers_in_perf_order())
      words.push_back(sample.registers->value[number]);
    const size_t room = (kRecordWords - words.size() - 2) * 8;
    words.push_back(room);
    const size_t stack_at = words.size(), stack_bytes = std::min(sample.stack.size(), room) / 8 * 8;
    words.resize(stack_at + stack_bytes / 8);
    std::copy_n(sample.stack.begin(), stack_bytes, reinterpret_cast<std::byte*>(words.data() + stack_at));
    samples.push_back({std::move(words), stack_bytes});
  }

  capture::RecordSink& next_;
};

class KernelAddresses final : public capture::RecordSink {
 public:
  explicit KernelAddresses(capture::RecordSink& next) : next_(next) {}
  void write(const capture::Record& record) override {
    if (const auto* sample = std::get_if<capture::Sample>(&record)) namer_.note(sample->kernel_chain);
    next_.write(record);
  }

 private:
  capture::RecordSink& next_;
  recorder::KernelNamer namer_;
};

void measure(const std::string& path, size_t ring_count) {
  const UniqueFd nowhere{::open("/dev/null", O_WRONLY | O_CLOEXEC)};
  capture::CaptureWriter writer(nowhere.get(), "/dev/null");
  capture::StackRequests requests;
  LiveUnwinder unwinder(writer, {}, requests);
  KernelAddresses addresses(unwinder);

  const MappedFile file(path);
  MemorySource source(file.bytes());
  Loader loader(unwinder);
  capture::read_capture(source, loader);
  if (loader.samples.empty()) fail("{} has no samples with stack copies", path);

  capture::PerfDecoder decoder;
  decoder.add_attr(test::sampled_event(), 0);
  std::deque<test::FakeRing> rings;
  std::deque<recorder::RingSource> readers;
  std::vector<recorder::RecordSource*> sources;
  const auto decode = [&](Bytes record, capture::RecordSink& sink) { decoder.decode(record, sink); };
  while (rings.size() < ring_count)
    sources.push_back(&readers.emplace_back(rings.emplace_back(kRingBytes).reader(), -1, decoder, decode));
  recorder::SourceMerger merger(std::move(sources));

  const auto other_threads_ns = [] {
    return now_ns(CLOCK_PROCESS_CPUTIME_ID) - now_ns(CLOCK_THREAD_CPUTIME_ID);
  };
  const uint64_t others_before_ns = other_threads_ns();
  uint64_t count = 0, drainer_ns = 0;
  while (count < kLeastSamples) {
    for (; rings[count % ring_count].room() > 65528; ++count) {
      auto [words, stack_bytes] = loader.samples[count % loader.samples.size()];
      words[Loader::kTimeWord] = count + 1;
      words.resize(kRecordWords);
      words.back() = stack_bytes;
      rings[count % ring_count].append(test::ring_record(PERF_RECORD_SAMPLE, words));
    }
    const uint64_t before_ns = now_ns(CLOCK_THREAD_CPUTIME_ID);
    merger.drain(count, addresses);
    drainer_ns += now_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
  }
  const uint64_t compressor_ns = other_threads_ns() - others_before_ns;
  // Each of the two has a thread, so the slower sets the ceiling.
  const uint64_t per_second = count * kNsPerSecond / std::max(drainer_ns, compressor_ns);
  std::puts(
      formatted(
          "drainer {} ns a sample, compressor {} ns; ceiling {} samples a second, or {} busy cores at 999 Hz",
          drainer_ns / count, compressor_ns / count, per_second, per_second / 999)
          .c_str());
}

}  // namespace
}  // namespace scorch

int main(int argc, char** argv) try {
  const size_t rings = argc > 2 ? scorch::parse_integer<uint8_t>(argv[2]).value_or(0) : 8;
  if (argc < 2 || rings == 0) scorch::fail("usage: drainer_bench CAPTURE [RINGS]");
  scorch::measure(argv[1], rings);
  return 0;
} catch (const scorch::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
