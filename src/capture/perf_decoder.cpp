#include "scorch/capture/perf_decoder.h"

#include <optional>
#include <unordered_map>

#include "deferred_samples.h"
#include "perf_layout.h"
#include "scorch/base/clock.h"

namespace scorch::capture {
namespace {

// Followed by a cookie, not by frames: the kernel unwinds later, into another record.
constexpr auto kContextUserDeferred = static_cast<uint64_t>(-640);
constexpr uint32_t kDeferredCallchainRecord = 22;
constexpr size_t kBuildIdSpace = 20;
constexpr size_t kMaxOpenThrottles = size_t{1} << 16;

struct Layout {
  perf_event_attr attr;
  FieldOffsets offsets;
  uint8_t event;
  EventRole role;
};

template <class T>
T value_at(Bytes record, size_t offset) {
  return ByteCursor(record, offset).read<T>();
}

template <class T>
T trailer_value(Bytes record, size_t offset_from_end, T absent) {
  return offset_from_end == 0 ? absent : value_at<T>(record, record.size() - offset_from_end);
}

uint64_t default_period(const perf_event_attr& attr) {
  if (!attr.freq) return attr.sample_period;
  return is_clock(attr) && attr.sample_freq != 0 ? kNsPerSecond / attr.sample_freq : 1;
}

unsigned cpu_mode(const perf_event_header& header) { return header.misc & PERF_RECORD_MISC_CPUMODE_MASK; }

}  // namespace

class PerfDecoder::State {
 public:
  explicit State(Arch arch) : arch_(arch) {}

  // Null for a sample of no known event. Other records fall back on the first, as perf's own have id 0.
  const Layout* layout_of(Bytes record, bool is_sample) const {
    if (layouts.empty()) fail("a record comes before any event is described");
    const Layout& first = layouts.front();
    if (layouts.size() == 1 || (is_sample && first.offsets.sample_id == 0)) return &first;
    const auto id = is_sample ? value_at<uint64_t>(record, first.offsets.sample_id)
                              : trailer_value<uint64_t>(record, first.offsets.trailer_id, 0);
    const auto found = layout_by_id.find(id);
    if (found != layout_by_id.end()) return &layouts[found->second];
    return is_sample && id != 0 && !layout_by_id.empty() ? nullptr : &first;
  }

  void decode_sample(const perf_event_header& header, ByteCursor in, const Layout& layout, RecordSink& sink) {
    const SampleFields fields = read_sample(in, layout.attr, counters_);
    Sample sample{.time_ns = fields.time_ns,
                  .task = fields.task,
                  .cpu = static_cast<uint16_t>(std::min<uint32_t>(fields.cpu, UINT16_MAX))};
    set_frames(header, fields, layout.attr, sample);
    const auto emit = [&](const Layout& source, uint64_t period) {
      if (source.role != EventRole::Samples && source.role != EventRole::Blocking) return;
      sample.event = source.event;
      sample.blocking = source.role == EventRole::Blocking;
      sample.period = sample.blocking ? 0 : period;
      if (cookie_ && sample.registers == nullptr) return deferred.hold(sample, *cookie_);
      sink.write(sample);
    };
    if (counters_.empty() || (layout.attr.read_format & PERF_FORMAT_ID) == 0) {
      const bool has_period = fields.is_off_cpu || (layout.attr.sample_type & PERF_SAMPLE_PERIOD) != 0;
      return emit(layout, has_period ? fields.period : default_period(layout.attr));
    }
    // A sampled group: each member weighs what it counted since the leader last fired. Inherited counters
    // share an id but count for each thread.
    auto& last_values = last_counts_[layout.attr.inherit ? fields.task.tid : -1];
    for (const CounterValue& counter : counters_) {
      const auto member = layout_by_id.find(counter.id);
      if (member == layout_by_id.end()) continue;
      const uint64_t last = std::exchange(last_values[counter.id], counter.value);
      if (counter.value != last)
        emit(layouts[member->second], counter.value - (counter.value > last ? last : 0));
    }
  }

  void decode_other(const perf_event_header& header, Bytes record, RecordSink& sink) {
    ByteCursor in(record, sizeof header);
    const auto layout = [&]() -> const Layout& { return *layout_of(record, false); };
    const auto time = [&] { return trailer_value<uint64_t>(record, layout().offsets.trailer_time, 0); };
    const auto task = [&] { return trailer_value(record, layout().offsets.trailer_task, Task{}); };
    switch (header.type) {
      case PERF_RECORD_MMAP:
      case PERF_RECORD_MMAP2:
        return decode_mapping(header, in, time(), sink);
      case PERF_RECORD_COMM:
        return sink.write(
            Comm{time(), in.read<Task>(), in.c_string(), (header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0});
      case PERF_RECORD_FORK:
      case PERF_RECORD_EXIT:
        return decode_task(header, in, sink);
      case PERF_RECORD_SWITCH:
      case PERF_RECORD_SWITCH_CPU_WIDE:
        return sink.write(Switch{time(), task(), (header.misc & PERF_RECORD_MISC_SWITCH_OUT) != 0,
                                 (header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0});
      case PERF_RECORD_LOST:
        in.skip(sizeof(uint64_t));
        [[fallthrough]];
      case PERF_RECORD_LOST_SAMPLES:
        return sink.write(Lost{in.read<uint64_t>()});
      case PERF_RECORD_THROTTLE:
      case PERF_RECORD_UNTHROTTLE:
        return decode_throttle(header, in, sink);
      case kDeferredCallchainRecord: {
        const auto cookie = in.read<uint64_t>();
        split_callchain(in.take(in.checked_count(in.read<uint64_t>(), sizeof(uint64_t)) * sizeof(uint64_t)),
                        &user_chain_);
        return deferred.complete(task().tid, cookie, user_chain_, sink);
      }
      case PERF_RECORD_KSYMBOL:
        return decode_kernel_symbol(in, sink);
      default:
        return;
    }
  }

  std::vector<Layout> layouts;
  std::unordered_map<uint64_t, size_t> layout_by_id;
  DeferredSamples deferred;
  uint64_t unknown_samples = 0;

 private:
  void set_frames(const perf_event_header& header, const SampleFields& fields, const perf_event_attr& attr,
                  Sample& sample) {
    const unsigned mode = fields.is_off_cpu ? PERF_RECORD_MISC_USER : cpu_mode(header);
    std::vector<uint64_t>* const own_chain = mode == PERF_RECORD_MISC_KERNEL ? &kernel_chain_
                                             : mode <= PERF_RECORD_MISC_USER ? &user_chain_
                                                                             : nullptr;
    split_callchain(fields.callchain, own_chain);
    // A guest's or hypervisor's address means nothing here, and 0 is in no mapping.
    if (own_chain == nullptr)
      user_chain_.insert(user_chain_.begin(), 0);
    else if (own_chain->empty())
      own_chain->push_back(fields.ip);
    if ((attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK) != 0) add_branch_callers(fields.branches);

    if (own_chain != nullptr && arch_ != Arch::Other && !fields.registers.empty()) {
      read_registers(fields.registers, attr.sample_regs_user, arch_, registers_);
      const bool can_unwind = fields.register_abi == PERF_SAMPLE_REGS_ABI_64 || arch_ == Arch::X86_64;
      const bool has_pc = registers_.has(pc_register(arch_));
      if (has_pc && registers_.has(sp_register(arch_)) && can_unwind &&
          (attr.sample_type & PERF_SAMPLE_STACK_USER) != 0) {
        sample.registers = &registers_;
        sample.stack = fields.stack;
        user_chain_.clear();
      } else if (has_pc && user_chain_.empty()) {
        user_chain_.push_back(registers_.value[pc_register(arch_)]);
      }
    }
    sample.kernel_chain = kernel_chain_;
    sample.user_chain = user_chain_;
  }

  void split_callchain(Bytes callchain, std::vector<uint64_t>* chain) {
    kernel_chain_.clear();
    user_chain_.clear();
    cookie_.reset();
    for (ByteCursor in(callchain); !in.at_end();) {
      const auto entry = in.read<uint64_t>();
      if (entry == PERF_CONTEXT_KERNEL)
        chain = &kernel_chain_;
      else if (entry == PERF_CONTEXT_USER)
        chain = &user_chain_;
      else if (entry == kContextUserDeferred)
        cookie_ = in.at_end() ? 0 : in.read<uint64_t>();
      else if (entry >= PERF_CONTEXT_MAX)
        chain = nullptr;
      else if (chain != nullptr)
        chain->push_back(entry);
    }
  }

  // The CPU's own call stack (LBR) holds call instructions, where callers are taken for return addresses.
  void add_branch_callers(Bytes branches) {
    if (branches.empty()) return;
    user_chain_.resize(1, value_at<perf_branch_entry>(branches, 0).to);
    for (ByteCursor in(branches); !in.at_end();) user_chain_.push_back(in.read<perf_branch_entry>().from + 1);
  }

  static void decode_mapping(const perf_event_header& header, ByteCursor in, uint64_t time,
                             RecordSink& sink) {
    if ((header.misc & PERF_RECORD_MISC_MMAP_DATA) != 0 || cpu_mode(header) > PERF_RECORD_MISC_USER) return;
    Mapping mapping{time, in.read<Task>().pid, in.read<uint64_t>(), in.read<uint64_t>(), in.read<uint64_t>()};
    if (cpu_mode(header) == PERF_RECORD_MISC_KERNEL) mapping.pid = -1;
    if (header.type == PERF_RECORD_MMAP2) {
      if ((header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) != 0) {
        const auto size = static_cast<uint8_t>(in.read<uint32_t>());
        mapping.build_id = in.take(kBuildIdSpace).first(std::min<size_t>(size, kBuildIdSpace));
      } else {
        in.skip(sizeof(uint64_t));  // device
        mapping.stamp.inode = in.read<uint64_t>();
        in.skip(sizeof(uint64_t));  // generation
      }
      in.skip(2 * sizeof(uint32_t));  // protection and flags
    }
    mapping.path = in.c_string();
    sink.write(mapping);
  }

  void decode_task(const perf_event_header& header, ByteCursor in, RecordSink& sink) {
    Task task, parent;
    for (int32_t* id : {&task.pid, &parent.pid, &task.tid, &parent.tid}) *id = in.read<int32_t>();
    const auto time = in.read<uint64_t>();
    if (header.type == PERF_RECORD_EXIT) {
      deferred.abandon(task.tid, sink);
      return sink.write(Exit{time, task});
    }
    // perf describes a running process this way; it has long had mappings of its own.
    if ((header.misc & PERF_RECORD_MISC_FORK_EXEC) != 0 && task.pid != parent.pid) parent = {};
    sink.write(Fork{time, task, parent});
  }

  void decode_throttle(const perf_event_header& header, ByteCursor in, RecordSink& sink) {
    const auto time = in.read<uint64_t>();
    in.skip(sizeof(uint64_t));
    const auto stream = in.read<uint64_t>();
    if (header.type == PERF_RECORD_THROTTLE) {
      // A thread that exits while throttled never closes its entry.
      if (throttled_since_.size() == kMaxOpenThrottles) throttled_since_.clear();
      throttled_since_[stream] = time;
    } else if (const auto since = throttled_since_.extract(stream); since && time > since.mapped()) {
      sink.write(Throttled{time - since.mapped()});
    }
  }

  static void decode_kernel_symbol(ByteCursor in, RecordSink& sink) {
    KernelSymbol symbol{in.read<uint64_t>(), in.read<uint32_t>()};
    if (in.read<uint16_t>() == PERF_RECORD_KSYMBOL_TYPE_BPF) symbol.module = "bpf";
    if ((in.read<uint16_t>() & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER) != 0) return;
    symbol.name = in.c_string();
    sink.write(symbol);
  }

  Arch arch_;
  Registers registers_;
  std::vector<uint64_t> kernel_chain_, user_chain_;
  std::optional<uint64_t> cookie_;  // of the last chain, if its user part is deferred
  std::vector<CounterValue> counters_;
  std::unordered_map<int32_t, std::unordered_map<uint64_t, uint64_t>> last_counts_;  // by thread, then id
  std::unordered_map<uint64_t, uint64_t> throttled_since_;
};

PerfDecoder::PerfDecoder(Arch arch) : state_(std::make_unique<State>(arch)) {}
PerfDecoder::~PerfDecoder() = default;

size_t PerfDecoder::add_attr(const perf_event_attr& attr, uint8_t event, EventRole role) {
  state_->layouts.push_back({attr, FieldOffsets(attr), event, role});
  return state_->layouts.size() - 1;
}

void PerfDecoder::add_id(uint64_t id, size_t attr) { state_->layout_by_id[id] = attr; }

uint64_t PerfDecoder::time_of(Bytes record) const {
  const bool is_sample = value_at<perf_event_header>(record, 0).type == PERF_RECORD_SAMPLE;
  const Layout* layout = state_->layout_of(record, is_sample);
  if (layout == nullptr) return 0;
  if (!is_sample) return trailer_value<uint64_t>(record, layout->offsets.trailer_time, 0);
  return layout->offsets.sample_time == 0 ? 0 : value_at<uint64_t>(record, layout->offsets.sample_time);
}

void PerfDecoder::decode(Bytes record, RecordSink& sink) {
  ByteCursor in(record);
  const auto header = in.read<perf_event_header>();
  if (header.type != PERF_RECORD_SAMPLE) return state_->decode_other(header, record, sink);
  if (const Layout* layout = state_->layout_of(record, true))
    state_->decode_sample(header, in, *layout, sink);
  else
    ++state_->unknown_samples;
}

void PerfDecoder::finish(RecordSink& sink) { state_->deferred.abandon_all(sink); }

uint64_t PerfDecoder::unknown_samples() const { return state_->unknown_samples; }

}  // namespace scorch::capture
