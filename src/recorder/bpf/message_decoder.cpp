#include "message_decoder.h"

#include <linux/perf_event.h>

#include <cstring>

#include "scorch/base/byte_cursor.h"

namespace scorch::recorder::bpf {
namespace {

// Where struct pt_regs has each register, by DWARF number. On aarch64 the two orders are the same.
constexpr std::array<uint8_t, 17> kX86Words{10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0, 16};

void take_registers(const Snapshot& snapshot, Registers& registers) {
  for (unsigned number = 0; number <= pc_register(kHostArch); ++number)
    registers.set(number, snapshot.registers[kHostArch == Arch::X86_64 ? kX86Words[number] : number]);
}

void take_words(ByteCursor in, size_t count, std::vector<uint64_t>& words) {
  words.resize(in.checked_count(count, sizeof(uint64_t)));
  for (uint64_t& word : words) word = in.read<uint64_t>();
}

}  // namespace

uint64_t MessageDecoder::output_sample_type() {
  return PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_RAW;
}

void MessageDecoder::decode(Bytes record, const Taker& take) {
  ByteCursor in(record, sizeof(perf_event_header) + sizeof(uint64_t) + sizeof(capture::Task));
  const auto time_ns = in.read<uint64_t>();
  const auto cpu = static_cast<uint16_t>(in.read<uint64_t>());
  const Bytes message = in.take(in.read<uint32_t>());
  const auto head = ByteCursor(message).read<MessageHead>();

  if (head.kind < kPieceKinds) {
    ByteCursor body(message);
    const auto piece = body.read<PieceHead>();
    const Bytes added = body.take(piece.size);
    std::vector<std::byte>& bytes = pieces_for(head).bytes[head.kind];
    if (piece.offset + added.size() <= bytes.size())
      return static_cast<void>(std::ranges::copy(added, bytes.begin() + piece.offset));
    bytes.resize(piece.offset, kUnread);
    bytes.insert(bytes.end(), added.begin(), added.end());
    return;
  }
  capture::Sample sample = sample_from(message);
  sample.time_ns = time_ns;
  sample.cpu = cpu;
  take(snapshot_, sample);
}

// Pieces whose snapshot was lost must not pass for the next one's.
MessageDecoder::Pieces& MessageDecoder::pieces_for(const MessageHead& head) {
  Pieces& pieces = lanes_[head.lane % kLanes];
  if (std::exchange(pieces.serial, head.serial) != head.serial) {
    for (std::vector<std::byte>& bytes : pieces.bytes) bytes.clear();
  }
  return pieces;
}

capture::Sample MessageDecoder::sample_from(Bytes message) {
  ByteCursor in(message);
  constexpr size_t kFixedBytes = offsetof(Snapshot, kernel_chain);
  std::memcpy(&snapshot_, in.take(kFixedBytes).data(), kFixedBytes);
  take_words(in, snapshot_.kernel_frames, kernel_chain_);
  const Pieces& pieces = pieces_for(snapshot_.head);
  const Bytes chain = pieces.bytes[kUserChainPiece];
  take_words(ByteCursor(chain), chain.size() / sizeof(uint64_t), user_chain_);

  capture::Sample sample{.task = {snapshot_.ids.pid, snapshot_.ids.tid},
                         .event = static_cast<uint8_t>(snapshot_.event),
                         .period = snapshot_.weight};
  if (snapshot_.user_mode != kNoUserMode && user_chain_.empty()) {
    take_registers(snapshot_, registers_);
    if (snapshot_.user_mode == kUser64 || kHostArch == Arch::X86_64) {
      sample.registers = &registers_;
      sample.stack = pieces.bytes[kStackPiece];
      sample.outer_stack = pieces.bytes[kOuterStackPiece];
      sample.outer_stack_address = sample.outer_stack.empty() ? 0 : snapshot_.outer_stack_address;
      sample.runtime_state = pieces.bytes[kRuntimePiece];
    } else {
      user_chain_.push_back(registers_.value[pc_register(kHostArch)]);
    }
  }
  sample.kernel_chain = kernel_chain_;
  sample.user_chain = user_chain_;
  return sample;
}

}  // namespace scorch::recorder::bpf
