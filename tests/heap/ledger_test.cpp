#include "scorch/heap/ledger.h"

#include <gmock/gmock.h>

#include <random>

#include "scorch/base/format.h"

namespace scorch::heap {
namespace {

using testing::ElementsAre;
using testing::UnorderedElementsAre;

constexpr uint64_t kMs = 1'000'000;
enum HeapEvent : uint8_t { kBytes = 1, kCount, kLive, kPeak };

class HeapLedger : public testing::Test {
 protected:
  void allocate(uint64_t time_ns, uint64_t address, uint64_t size, uint64_t interval = 1, int32_t pid = 1,
                uint32_t stack = 0) {
    ASSERT_TRUE(ledger_.take_stack({.time_ns = time_ns, .stack = StackId{stack}, .event = EventId{kBytes}}));
    ledger_.allocate({time_ns, {pid, pid}, address, size, interval});
  }

  // Each as "WEIGHT FROM-UNTIL", in milliseconds.
  std::vector<std::string> rows(HeapEvent event) const {
    std::vector<std::string> texts;
    for (const Sample& row : rows_) {
      if (index_of(row.event) == event)
        texts.push_back(
            formatted("{} {}-{}", row.weight, row.time_ns / kMs, (row.time_ns + row.duration_ns) / kMs));
    }
    return texts;
  }

  double sum(HeapEvent event) const {
    double total = 0;
    for (const Sample& row : rows_)
      total += index_of(row.event) == event ? static_cast<double>(row.weight) : 0;
    return total;
  }

  std::vector<Sample> rows_;
  Ledger ledger_{kBytes, 0, rows_};
};

TEST_F(HeapLedger, GivesEachBlockItsLifeAndFindsTheLeakAndThePeak) {
  allocate(1 * kMs, 0x1000, 100);
  allocate(2 * kMs, 0x2000, 500);
  ledger_.release({4 * kMs, 1, 0x2000});
  allocate(6 * kMs, 0x2000, 300);
  ledger_.settle(9 * kMs);
  EXPECT_THAT(rows(kBytes), UnorderedElementsAre("100 1-9", "500 2-4", "300 6-9"));
  EXPECT_EQ(sum(kCount), 3);
  EXPECT_THAT(rows(kLive), UnorderedElementsAre("100 1-9", "300 6-9"));
  EXPECT_THAT(rows(kPeak), UnorderedElementsAre("100 1-2", "500 2-2"));
}

TEST_F(HeapLedger, AnExecFreesAnExitLeaksAndAChildCannotFreeItsParents) {
  for (const int32_t pid : {1, 2, 3}) allocate(kMs, 0x1000, 100 * pid, 1, pid);
  ledger_.release({2 * kMs, 4, 0x1000});
  ledger_.end_process(2, 3 * kMs, Ledger::Ending::Exec);
  ledger_.end_process(3, 4 * kMs, Ledger::Ending::Exit);
  ledger_.settle(5 * kMs);
  EXPECT_THAT(rows(kLive), UnorderedElementsAre("100 1-5", "300 1-4"));
  EXPECT_EQ(sum(kPeak), 600);
}

TEST_F(HeapLedger, ReleasesTheMiddleOfAMapping) {
  allocate(kMs, 1000, 900);
  ledger_.release({3 * kMs, 1, 1200, 400});
  ledger_.settle(5 * kMs);
  EXPECT_THAT(rows(kBytes), UnorderedElementsAre("200 1-5", "400 1-3", "300 1-5"));
  EXPECT_EQ(sum(kCount), 1);
  EXPECT_EQ(sum(kPeak), 900);
}

TEST_F(HeapLedger, AnEmptyAllocationSplitsNoBlock) {
  allocate(kMs, 1000, 900);
  allocate(3 * kMs, 1200, 0);
  ledger_.settle(5 * kMs);
  EXPECT_THAT(rows(kBytes), ElementsAre("900 1-5"));
}

TEST_F(HeapLedger, IgnoresAnAllocationWhoseStackWasLeftOut) {
  ledger_.allocate({kMs, {1, 1}, 0x1000, 100, 1});
  EXPECT_FALSE(ledger_.take_stack({.event = EventId{0}}));
  ledger_.settle(2 * kMs);
  EXPECT_THAT(rows_, ElementsAre());
}

TEST_F(HeapLedger, ASmallBlockThatStandsForManyIsNoPeak) {
  allocate(kMs, 0x100000, 50'000);
  ledger_.release({2 * kMs, 1, 0x100000});
  allocate(3 * kMs, 0x1000, 16, 1'000'000);
  ledger_.release({3 * kMs + 50, 1, 0x1000});
  ledger_.settle(5 * kMs);
  EXPECT_THAT(rows(kPeak), ElementsAre("50000 1-1"));
}

TEST_F(HeapLedger, ALongStretchOfRoughEstimatesMakesNoPeak) {
  allocate(0, 0x10000000, 4'500'000);
  ledger_.release({kMs, 1, 0x10000000});
  // The same heap, now as nine samples on average.
  std::mt19937_64 random(1);
  std::vector<uint64_t> live;
  for (uint64_t step = 1; step < 100'000; ++step) {
    if (const size_t pick = random() % (9 + live.size()); pick < live.size()) {
      ledger_.release({kMs + step, 1, live[pick]});
      live.erase(live.begin() + static_cast<ptrdiff_t>(pick));
    } else {
      allocate(kMs + step, live.emplace_back(step << 8), 100, 500'000);
    }
  }
  ledger_.release({2 * kMs, 1, 0, UINT64_MAX});
  ledger_.settle(3 * kMs);
  EXPECT_EQ(sum(kPeak), 4'500'000);
}

TEST_F(HeapLedger, ThePeakIsNeverLessThanWhatWasLeft) {
  allocate(kMs, 0x100000, 500'000);
  allocate(2 * kMs, 0x1000, 16, 4096);
  ledger_.settle(5 * kMs);
  EXPECT_EQ(sum(kPeak), sum(kLive));
}

TEST_F(HeapLedger, WeighsBlocksOfAnySizeWithoutBias) {
  constexpr double kInterval = 4096;
  std::mt19937_64 random(1);
  double bytes = 0, blocks = 0;
  for (const uint64_t size : {1000, 4096, 7000, 100'000}) {
    for (int block = 0; block < 20'000; ++block) {
      bytes += static_cast<double>(size);
      ++blocks;
      if (std::exponential_distribution(1 / kInterval)(random) >= static_cast<double>(size)) continue;
      allocate(static_cast<uint64_t>(blocks) * kMs, static_cast<uint64_t>(blocks) << 20, size, kInterval);
    }
  }
  ledger_.settle(UINT64_MAX);
  EXPECT_NEAR(sum(kBytes) / bytes, 1, 0.002);
  EXPECT_NEAR(sum(kCount) / blocks, 1, 0.015);
}

TEST_F(HeapLedger, RowsOfChurnGrowFarMoreSlowlyThanTheRun) {
  constexpr uint64_t kBlocks = 200'000, kGapNs = 5 * kMs;
  for (uint64_t block = 0; block < kBlocks; ++block) {
    allocate(block * kGapNs, 0x1000, 64);
    ledger_.release({block * kGapNs + 100, 1, 0x1000});
  }
  ledger_.settle(kBlocks * kGapNs);
  EXPECT_EQ(sum(kBytes), 64 * kBlocks);
  EXPECT_EQ(sum(kCount), kBlocks);
  EXPECT_LT(rows(kBytes).size(), kBlocks / 10);
}

}  // namespace
}  // namespace scorch::heap
