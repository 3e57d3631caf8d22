#include <gmock/gmock.h>
#include <linux/perf_event.h>

#include "bpf/cpu_plan.h"
#include "bpf/message_decoder.h"
#include "bpf/symbol_finder.h"
#include "bpf/target_filter.h"
#include "bpf/wait_assembler.h"
#include "scorch/base/bytes.h"

namespace scorch::recorder::bpf {
namespace {

struct Collector : capture::RecordSink {
  void write(const capture::Record& record) override {
    if (const auto* sample = std::get_if<capture::Sample>(&record))
      stacks.emplace_back(as_text(sample->stack));
    if (const auto* mapping = std::get_if<capture::Mapping>(&record)) paths.emplace_back(mapping->path);
  }
  std::vector<std::string> stacks, paths;
};

class BpfMessages : public testing::Test {
 protected:
  void send(const std::string& message) {
    std::string record(sizeof(perf_event_header) + 4 * sizeof(uint64_t), '\0');
    append_value(record, static_cast<uint32_t>(message.size()));
    decoder_.decode(as_bytes(record + message),
                    [this](const Snapshot&, const capture::Sample& sample) { got.write(sample); });
  }
  void send_piece(uint16_t lane, uint32_t serial, uint32_t offset, const std::string& bytes) {
    std::string message;
    append_value(message,
                 PieceHead{{kStackPiece, lane, serial}, offset, static_cast<uint32_t>(bytes.size())});
    send(message + bytes);
  }
  void send_sample(uint32_t serial) {
    std::string message;
    append_value(message, Snapshot{.head = {kSampleMessage, kSampleLane, serial}, .user_mode = kUser64});
    send(message);
  }

  MessageDecoder decoder_;
  Collector got;
};

TEST_F(BpfMessages, MemoryThatWasNotReadDoesNotPassForZeros) {
  send_piece(kSampleLane, 1, 0, "ab");
  send_piece(kSampleLane, 1, 4, "cd");
  send_sample(1);
  EXPECT_THAT(got.stacks, testing::ElementsAre("ab\xa5\xa5"
                                               "cd"));
}

TEST_F(BpfMessages, PiecesOfALostSampleOrOfAnotherLaneAreNotUsed) {
  send_piece(kSampleLane, 1, 0, "lost");
  send_sample(2);
  send_piece(kSampleLane, 3, 0, "own");
  send_piece(kWaitLane, 3, 0, "other");
  send_sample(3);
  EXPECT_THAT(got.stacks, testing::ElementsAre("", "own"));
}

TEST(BpfTargets, ACommandCountsFromItsExecAndAnIdUntilAStrangerGetsIt) {
  Collector got;
  TargetFilter filter(got);
  filter.add(10, TargetFilter::Role::Held);
  filter.add(20, TargetFilter::Role::Single);
  const auto map = [&](int32_t pid, std::string_view path) {
    filter.write(capture::Mapping{.pid = pid, .path = path});
  };
  const auto fork = [&](int32_t child, int32_t parent) {
    filter.write(capture::Fork{0, {child, child}, {parent, parent}});
  };

  map(10, "before the exec");
  filter.write(capture::Comm{0, {10, 10}, "app", true});
  map(10, "command");
  fork(11, 10);
  map(11, "child");
  fork(11, 99);
  map(11, "stranger");
  map(20, "a chosen thread's process");
  fork(21, 20);
  map(21, "its child");
  EXPECT_THAT(got.paths, testing::ElementsAre("command", "child", "a chosen thread's process"));
}

// Before Linux 6.16, one system call's waits share the stack that is taken at its end.
TEST(BpfWaits, EachGetsItsOwnStackOrNone) {
  struct Pairs : capture::RecordSink {
    void write(const capture::Record& record) override {
      if (const auto* sample = std::get_if<capture::Sample>(&record)) stack = as_text(sample->stack);
      if (std::holds_alternative<capture::Wait>(record)) stacks.push_back(std::exchange(stack, ""));
    }
    std::string stack;
    std::vector<std::string> stacks;
  } got;
  WaitAssembler assembler(got);
  const auto wait = [&](uint64_t left_ns, bool stack_follows) {
    Snapshot snapshot{.head = {kWaitMessage}};
    snapshot.wait = {.left_ns = left_ns,
                     .woken_ns = left_ns + 1,
                     .resumed_ns = left_ns + 2,
                     .stack_follows = stack_follows};
    assembler.take(snapshot, {.task = {1, 1}});
  };
  const auto stack = [&](uint64_t since_ns, std::string_view bytes) {
    Snapshot snapshot{.head = {kWaitStackMessage}};
    snapshot.wait.left_ns = since_ns;
    assembler.take(snapshot, {.task = {1, 1}, .stack = as_bytes(bytes)});
  };

  wait(10, true);  // its stack is lost
  wait(20, true);
  wait(30, true);
  stack(20, "call");
  stack(40, "preempted");
  wait(40, false);
  stack(50, "left out");
  wait(60, false);
  wait(70, true);
  assembler.flush();
  EXPECT_THAT(got.stacks, testing::ElementsAre("", "call", "call", "preempted", "", ""));
}

TEST(BpfSymbols, HaveTheirBoundsAndModule) {
  const auto symbol = parse_symbol("ext4_sync_file+0x1c/0x3a0 [ext4]", 0x101c).value();
  EXPECT_THAT(symbol, testing::FieldsAre(0x1000, 0x3a0, "ext4_sync_file", "ext4"));
  EXPECT_THAT(parse_symbol("schedule+0x0/0x40", 0x2000).value(),
              testing::FieldsAre(0x2000, 0x40, "schedule", ""));
  EXPECT_FALSE(parse_symbol("0xffffffffc0001000", 0xffffffffc0001000));
}

TEST(BpfClock, TwoTimersKeepTheRateAndSampleRoundLoopsEvenly) {
  for (const uint64_t hz : {99, 100, 250, 999, 1000, 4000}) {
    const uint64_t clock_ns = 1'000'000'000 / hz;
    const auto timers = timer_periods_ns(clock_ns);
    EXPECT_NEAR(1e9 / timers[0] + 1e9 / timers[1], hz, hz * 1e-5);
    for (const uint64_t loop_ns : {clock_ns / 10, clock_ns / 2, clock_ns, 2 * clock_ns, 10 * clock_ns}) {
      double samples = 0, in_first_tenth = 0;
      for (const uint64_t period_ns : timers) {
        for (uint64_t time_ns = 0; time_ns < 300 * clock_ns; time_ns += period_ns, ++samples)
          in_first_tenth += time_ns % loop_ns < loop_ns / 10;
      }
      EXPECT_NEAR(in_first_tenth / samples, 0.1, 0.02) << hz << " Hz, a loop of " << loop_ns;
    }
  }
}

}  // namespace
}  // namespace scorch::recorder::bpf
