#include "frame_codec.h"

#include "fields.h"
#include "file_format.h"

namespace scorch::capture {
namespace {

enum SampleFlag : uint8_t { kBlocking = 1, kHasRegisters = 2, kHasChains = 4, kWalked = 8 };

// The low bits of the number that starts a record. The rest is its tag.
enum HeadFlag : uint8_t { kMustUnderstand = 1, kHasTime = 2 };
constexpr unsigned kHeadFlagBits = 2;

// Calls `found` with an empty record of the kind that has this tag, if there is one.
template <class... Kinds>
bool with_kind(uint64_t tag, const std::variant<Kinds...>*, auto found) {
  return ((Schema<Kinds>::kTag.number == tag && (found(Kinds{}), true)) || ...);
}
constexpr const Record* kAnyRecord = nullptr;

// A frame does not say its architecture, but only aarch64 has a register 31.
uint64_t stack_address(const Registers* registers) {
  if (registers == nullptr) return 0;
  for (const Arch arch : {Arch::Aarch64, Arch::X86_64})
    if (registers->has(sp_register(arch))) return registers->value[sp_register(arch)];
  return 0;
}

}  // namespace

FrameCodec::Thread& FrameCodec::thread(int32_t tid) {
  const auto [place, is_new] = threads_.try_emplace(tid);
  if (is_new) history_bytes_ += sizeof(Thread);
  return place->second;
}

void FrameCodec::encode_sample(const Sample& sample, std::string& out) {
  Thread& history = thread(sample.task.tid);
  history_bytes_ -= history.memory_bytes();
  const bool has_chains = !sample.kernel_chain.empty() || !sample.user_chain.empty();
  const unsigned flags = (sample.blocking ? kBlocking : 0) |
                         (sample.registers != nullptr ? kHasRegisters : 0) | (has_chains ? kHasChains : 0) |
                         (sample.walked ? kWalked : 0);
  FieldWriter fields(out);
  fields(flags, sample.task, sample.cpu, sample.event);
  append_signed_varint(out,
                       static_cast<int64_t>(sample.period - std::exchange(history.period, sample.period)));
  if (has_chains) {
    history.kernel_chain.encode(sample.kernel_chain, out);
    history.user_chain.encode(sample.user_chain, out);
  }
  if (sample.registers != nullptr) history.registers.encode(*sample.registers, out);
  history.stack.encode(stack_address(sample.registers), sample.stack, out);
  if (sample.chain_end != StackEnd::Unknown) fields.added(sample.chain_end);
  history_bytes_ += history.memory_bytes();
}

void FrameCodec::decode_sample(ByteCursor& in, bool is_version1, Sample& sample) {
  unsigned flags = 0;
  FieldReader fields(in, !is_version1);
  fields(flags, sample.task, sample.cpu, sample.event);
  sample.time_ns = is_version1 ? next_time(in) : time_ns_;
  Thread& history = thread(sample.task.tid);
  history_bytes_ -= history.memory_bytes();
  sample.blocking = (flags & kBlocking) != 0;
  sample.walked = (flags & kWalked) != 0;
  sample.period = history.period += static_cast<uint64_t>(in.signed_varint());
  if ((flags & kHasChains) != 0) {
    sample.kernel_chain = history.kernel_chain.decode(in);
    sample.user_chain = history.user_chain.decode(in);
  }
  if ((flags & kHasRegisters) != 0) sample.registers = &history.registers.decode(in);
  sample.stack = history.stack.decode(stack_address(sample.registers), in);
  fields.added(sample.chain_end);
  history_bytes_ += history.memory_bytes();
  if (history_bytes_ > kMaxHistoryBytes)
    fail("its threads' stacks are over the limit of {} MB", kMaxHistoryBytes >> 20);
}

uint64_t FrameCodec::next_time(ByteCursor& in) {
  return time_ns_ += static_cast<uint64_t>(in.signed_varint());
}

void FrameCodec::encode(const Record& record, std::string& out) {
  std::visit(
      [&]<class Kind>(const Kind& fields) {
        constexpr Tag kTag = Schema<Kind>::kTag;
        append_varint(out, kTag.number << kHeadFlagBits | (Timed<Kind> ? kHasTime : 0) |
                               (kTag.must_understand ? kMustUnderstand : 0));
        if constexpr (Timed<Kind>)
          append_signed_varint(
              out, static_cast<int64_t>(fields.time_ns - std::exchange(time_ns_, fields.time_ns)));
        append_sized(out, [&] {
          if constexpr (std::is_same_v<Kind, Sample>) {
            encode_sample(fields, out);
          } else {
            FieldWriter writer(out);
            Schema<Kind>::fields(fields, writer);
          }
        });
      },
      record);
}

bool FrameCodec::decode_record(uint64_t tag, ByteCursor& in, bool is_version1, RecordSink& sink) {
  return with_kind(tag, kAnyRecord, [&]<class Kind>(Kind record) {
    if constexpr (std::is_same_v<Kind, Sample>) {
      decode_sample(in, is_version1, record);
    } else {
      if constexpr (Timed<Kind>) record.time_ns = is_version1 ? next_time(in) : time_ns_;
      FieldReader reader(in, !is_version1);
      Schema<Kind>::fields(record, reader);
    }
    sink.write(std::move(record));
  });
}

void FrameCodec::decode(Bytes frame, RecordSink& sink) {
  for (ByteCursor in(frame); !in.at_end();) {
    const uint64_t head = in.varint();
    if ((head & kHasTime) != 0) next_time(in);
    ByteCursor body(in.take(in.varint()));
    if (!decode_record(head >> kHeadFlagBits, body, false, sink) && (head & kMustUnderstand) != 0)
      fail("a record has the unknown tag {}\nopen it with a newer scorch", head >> kHeadFlagBits);
  }
}

void FrameCodec::decode_version1(Bytes frame, RecordSink& sink) {
  for (ByteCursor in(frame); !in.at_end();) {
    const auto tag = in.read<uint8_t>();
    if (tag > Schema<End>::kTag.number || !decode_record(tag, in, true, sink))
      fail("a record has the unknown tag {}", tag);
  }
}

}  // namespace scorch::capture
