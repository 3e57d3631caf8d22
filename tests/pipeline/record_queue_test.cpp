#include "record_queue.h"

#include <gmock/gmock.h>

#include <functional>
#include <thread>

namespace scorch::pipeline {
namespace {

using namespace capture;

struct CallingSink : RecordSink {
  explicit CallingSink(std::function<void(const Record&)> call) : call(std::move(call)) {}
  void write(const Record& record) override { call(record); }
  std::function<void(const Record&)> call;
};

void pass_all(RecordQueue& queue, std::function<void(const Record&)> call) {
  CallingSink sink(std::move(call));
  while (queue.pass_next(sink)) {
  }
}

TEST(RecordQueue, CarriesStacksOfAnySizeInOrderBetweenThreads) {
  constexpr uint64_t kSamples = 5000;
  const auto stack_of = [](uint64_t number) {
    return std::string(number % 1000 == 7 ? 5'000'001 : number % 777, static_cast<char>(number));
  };
  RecordQueue queue(size_t{1} << 30);
  std::thread writer([&] {
    for (uint64_t number = 0; number < kSamples; ++number) {
      Registers registers{};
      registers.value[0] = number;
      const std::string stack = stack_of(number);
      queue.write(Sample{.time_ns = number, .registers = &registers, .stack = as_bytes(stack)});
    }
    queue.close();
  });
  uint64_t next = 0;
  pass_all(queue, [&](const Record& record) {
    const auto& sample = std::get<Sample>(record);
    EXPECT_EQ(sample.time_ns, next);
    EXPECT_EQ(sample.registers->value[0], next);
    EXPECT_TRUE(as_text(sample.stack) == stack_of(next)) << next;
    ++next;
  });
  writer.join();
  EXPECT_EQ(next, kSamples);
}

TEST(RecordQueue, WhenFullDropsOnlySamplesAndCountsThem) {
  const std::string stack(1000, 's');
  RecordQueue queue(20'000);
  for (int i = 0; i < 100; ++i) queue.write(Sample{.stack = as_bytes(stack)});
  queue.write(Mapping{.path = "/bin/app"});
  queue.write(Sample{});
  queue.close();
  uint64_t samples = 0, lost = 0;
  std::string path;
  pass_all(queue, [&](const Record& record) {
    samples += std::holds_alternative<Sample>(record);
    if (const auto* dropped = std::get_if<Lost>(&record)) lost += dropped->records;
    if (const auto* mapping = std::get_if<Mapping>(&record)) path = mapping->path;
  });
  EXPECT_THAT(samples, testing::AllOf(testing::Ge(10U), testing::Le(20U)));
  EXPECT_EQ(samples + lost, 101U);
  EXPECT_EQ(path, "/bin/app");
}

TEST(RecordQueue, AFloodOfOtherRecordsWaitsForRoom) {
  RecordQueue queue(4000);
  std::thread writer([&] {
    for (int i = 0; i < 20'000; ++i) queue.write(Switch{});
    queue.close();
  });
  int switches = 0;
  pass_all(queue, [&](const Record& record) { switches += std::holds_alternative<Switch>(record); });
  writer.join();
  EXPECT_EQ(switches, 20'000);
}

}  // namespace
}  // namespace scorch::pipeline
