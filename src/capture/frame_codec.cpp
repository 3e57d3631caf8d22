#include "frame_codec.h"

#include "file_format.h"

namespace scorch::capture {
namespace {

enum SampleFlag : uint8_t { kBlocking = 1, kHasRegisters = 2, kHasChains = 4 };

// A time, stored as the difference from the frame's previous one.
template <class Value>
struct Time {
  Value& ns;
};
template <class Value>
Time(Value&) -> Time<Value>;

// The stored fields of every record but Sample, for both directions. `R` is const when writing.
template <class R, class Io>
void visit_fields(R& r, Io& io) {
  using Plain = std::remove_const_t<R>;
  if constexpr (std::is_same_v<Plain, Session>)
    io(r.arch, r.start_ns, r.start_unix_ns, r.command, r.host, r.kernel, r.events, r.off_cpu, r.imported,
       r.written_unix_ns);
  else if constexpr (std::is_same_v<Plain, EventInfo>)
    io(r.name, r.unit, r.frequency_hz, r.period);
  else if constexpr (std::is_same_v<Plain, Task>)
    io(r.pid, r.tid);
  else if constexpr (std::is_same_v<Plain, Mapping>)
    io(Time{r.time_ns}, r.pid, r.start, r.length, r.file_offset, r.path, r.build_id, r.stamp);
  else if constexpr (std::is_same_v<Plain, FileStamp>)
    io(r.inode, r.size, r.modified_ns);
  else if constexpr (std::is_same_v<Plain, Comm>)
    io(Time{r.time_ns}, r.task, r.name, r.exec);
  else if constexpr (std::is_same_v<Plain, Fork>)
    io(Time{r.time_ns}, r.task, r.parent);
  else if constexpr (std::is_same_v<Plain, Exit>)
    io(Time{r.time_ns}, r.task);
  else if constexpr (std::is_same_v<Plain, Switch>)
    io(Time{r.time_ns}, r.task, r.out, r.preempted);
  else if constexpr (std::is_same_v<Plain, CpuTime>)
    io(Time{r.time_ns}, r.task, r.used_ns);
  else if constexpr (std::is_same_v<Plain, Lost>)
    io(r.records);
  else if constexpr (std::is_same_v<Plain, Throttled>)
    io(r.duration_ns);
  else if constexpr (std::is_same_v<Plain, Vdso>)
    io(r.image);
  else if constexpr (std::is_same_v<Plain, KernelSymbol>)
    io(r.start, r.size, r.name, r.module);
  else if constexpr (std::is_same_v<Plain, Note>)
    io(r.text);
  else if constexpr (std::is_same_v<Plain, Total>)
    io(r.name, r.value, r.unit);
  else if constexpr (std::is_same_v<Plain, End>)
    io(Time{r.time_ns}, r.totals);
  else
    static_assert(sizeof(R) == 0, "this record has no stored form");
}

class FieldWriter {
 public:
  FieldWriter(std::string& out, uint64_t& time_ns) : out_(out), time_ns_(time_ns) {}

  template <class... Fields>
  void operator()(const Fields&... fields) {
    (put(fields), ...);
  }

 private:
  void put(Time<const uint64_t> time) {
    append_signed_varint(out_, static_cast<int64_t>(time.ns - std::exchange(time_ns_, time.ns)));
  }
  void put(int32_t value) { append_signed_varint(out_, value); }
  void put(Bytes bytes) { append_string(out_, as_text(bytes)); }
  template <class Item>
  void put(const std::vector<Item>& items) {
    append_varint(out_, items.size());
    for (const Item& item : items) put(item);
  }
  template <class T>
  void put(const T& value) {
    if constexpr (std::is_scalar_v<T>)
      append_varint(out_, static_cast<uint64_t>(value));
    else if constexpr (std::is_convertible_v<T, std::string_view>)
      append_string(out_, value);
    else
      visit_fields(value, *this);
  }

  std::string& out_;
  uint64_t& time_ns_;
};

class FieldReader {
 public:
  FieldReader(ByteCursor& in, uint64_t& time_ns) : in_(in), time_ns_(time_ns) {}

  template <class... Fields>
  void operator()(Fields&&... fields) {
    (get(fields), ...);
  }

 private:
  static constexpr uint64_t kMaxListItems = 4096;

  uint64_t number_up_to(uint64_t limit) {
    const uint64_t value = in_.varint();
    if (value > limit) fail("a field holds {}, above its limit of {}", value, limit);
    return value;
  }
  void get(Time<uint64_t> time) { time.ns = time_ns_ += static_cast<uint64_t>(in_.signed_varint()); }
  void get(int32_t& value) { value = static_cast<int32_t>(in_.signed_varint()); }
  void get(Arch& arch) { arch = static_cast<Arch>(number_up_to(static_cast<uint64_t>(Arch::Aarch64))); }
  void get(Unit& unit) { unit = static_cast<Unit>(number_up_to(static_cast<uint64_t>(Unit::Samples))); }
  void get(Bytes& bytes) { bytes = as_bytes(in_.string()); }
  template <class Item>
  void get(std::vector<Item>& items) {
    items.resize(number_up_to(kMaxListItems));
    for (Item& item : items) get(item);
  }
  template <class T>
  void get(T& value) {
    if constexpr (std::is_scalar_v<T>)
      value = static_cast<T>(in_.varint());
    else if constexpr (std::is_convertible_v<T, std::string_view>)
      value = in_.string();
    else
      visit_fields(value, *this);
  }

  ByteCursor& in_;
  uint64_t& time_ns_;
};

// A record's tag is its place in the Record variant.
template <size_t Tag = 0>
Record read_tagged(uint8_t tag, FieldReader& reader) {
  if constexpr (Tag == std::variant_size_v<Record>) {
    fail("a record has the unknown tag {}", tag);
  } else {
    using Kind = std::variant_alternative_t<Tag, Record>;
    if constexpr (!std::is_same_v<Kind, Sample>) {
      if (tag == Tag) {
        Kind record;
        reader(record);
        return record;
      }
    }
    return read_tagged<Tag + 1>(tag, reader);
  }
}

constexpr uint8_t kSampleTag = 1;
static_assert(std::is_same_v<std::variant_alternative_t<kSampleTag, Record>, Sample>);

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
                         (sample.registers != nullptr ? kHasRegisters : 0) | (has_chains ? kHasChains : 0);
  FieldWriter(out, time_ns_)(flags, sample.task, sample.cpu, sample.event, Time{sample.time_ns});
  append_signed_varint(out,
                       static_cast<int64_t>(sample.period - std::exchange(history.period, sample.period)));
  if (has_chains) {
    history.kernel_chain.encode(sample.kernel_chain, out);
    history.user_chain.encode(sample.user_chain, out);
  }
  if (sample.registers != nullptr) history.registers.encode(*sample.registers, out);
  history.stack.encode(stack_address(sample.registers), sample.stack, out);
  history_bytes_ += history.memory_bytes();
}

Sample FrameCodec::decode_sample(ByteCursor& in) {
  Sample sample;
  unsigned flags = 0;
  FieldReader(in, time_ns_)(flags, sample.task, sample.cpu, sample.event, Time{sample.time_ns});
  Thread& history = thread(sample.task.tid);
  history_bytes_ -= history.memory_bytes();
  sample.blocking = (flags & kBlocking) != 0;
  sample.period = history.period += static_cast<uint64_t>(in.signed_varint());
  if ((flags & kHasChains) != 0) {
    sample.kernel_chain = history.kernel_chain.decode(in);
    sample.user_chain = history.user_chain.decode(in);
  }
  if ((flags & kHasRegisters) != 0) sample.registers = &history.registers.decode(in);
  sample.stack = history.stack.decode(stack_address(sample.registers), in);
  history_bytes_ += history.memory_bytes();
  if (history_bytes_ > kMaxHistoryBytes)
    fail("its threads' stacks are over the limit of {} MB", kMaxHistoryBytes >> 20);
  return sample;
}

void FrameCodec::encode(const Record& record, std::string& out) {
  out.push_back(static_cast<char>(record.index()));
  std::visit(
      [&]<class Kind>(const Kind& fields) {
        if constexpr (std::is_same_v<Kind, Sample>)
          encode_sample(fields, out);
        else
          FieldWriter(out, time_ns_)(fields);
      },
      record);
}

void FrameCodec::decode(Bytes frame, RecordSink& sink) {
  ByteCursor in(frame);
  FieldReader reader(in, time_ns_);
  while (!in.at_end()) {
    const auto tag = in.read<uint8_t>();
    sink.write(tag == kSampleTag ? decode_sample(in) : read_tagged(tag, reader));
  }
}

}  // namespace scorch::capture
