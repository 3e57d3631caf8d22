#include "perf_header.h"

#include <unordered_map>

#include "perf_records.h"
#include "scorch/base/byte_cursor.h"
#include "scorch/base/secrets.h"
#include "scorch/perf/generic_events.h"

namespace scorch::importers {
namespace {

enum Feature : uint64_t {
  kBuildIds = 2,
  kHostname = 3,
  kOsRelease = 4,
  kArchitecture = 6,
  kCommandLine = 11,
  kEventNames = 12,
};

struct Section {
  uint64_t offset, size;
};

constexpr uint64_t kPipeHeaderBytes = 16;
constexpr size_t kMaxAttrs = 1 << 14;

std::string_view counted_string(ByteCursor& in) {
  return ByteCursor(in.take(in.read<uint32_t>())).c_string();
}

// The struct has grown over the years; missing fields are zero.
perf_event_attr attr_from(Bytes bytes) {
  perf_event_attr attr{};
  std::copy_n(bytes.begin(), std::min(bytes.size(), sizeof attr), reinterpret_cast<std::byte*>(&attr));
  return attr;
}

std::string generic_name(const perf_event_attr& attr) {
  if (attr.type == PERF_TYPE_HARDWARE && attr.config == PERF_COUNT_HW_CPU_CYCLES) return "cycles";
  static const std::vector<perf::GenericEvent> kGeneric = perf::generic_events();
  for (const perf::GenericEvent& event : kGeneric)
    if (event.type == attr.type && event.config == attr.config) return event.name;
  if (attr.type == PERF_TYPE_RAW) return formatted("r{:x}", attr.config);
  return formatted("{}/config={:#x}/",
                   attr.type == PERF_TYPE_TRACEPOINT ? "tracepoint" : formatted("pmu{}", attr.type),
                   attr.config);
}

class HeaderReader {
 public:
  explicit HeaderReader(Bytes file) : file_(file) {}

  PerfHeader read() && {
    try {
      ByteCursor in(file_, sizeof(uint64_t));
      if (const auto size = in.read<uint64_t>(); size == kPipeHeaderBytes)
        read_pipe_mode(in.rest());
      else
        read_file_mode(ByteCursor(ByteCursor(file_).take(size), in.offset()));
    } catch (const TruncatedError&) {
      fail("the header of this perf.data is cut short or damaged");
    }
    if (header_.events.empty()) fail("this perf.data describes no event");
    for (PerfEvent& event : header_.events) {
      if (event.name.empty() && event.attr.type == PERF_TYPE_TRACEPOINT)
        event.name = tracepoint_names_[event.attr.config];
      if (event.name.empty()) event.name = generic_name(event.attr);
      if (!has_architecture_) guess_architecture(event.attr.sample_regs_user);
    }
    return std::move(header_);
  }

 private:
  Bytes bytes_of(Section section) const { return ByteCursor(file_, section.offset).take(section.size); }

  void read_file_mode(ByteCursor in) {
    const auto entry_size = in.read<uint64_t>();
    const auto attrs = in.read<Section>(), data = in.read<Section>(), types = in.read<Section>();
    for (ByteCursor entries(bytes_of(attrs)); !entries.at_end();) {
      const Bytes attr = entries.take(entry_size - sizeof(Section));
      add_event(attr, bytes_of(entries.read<Section>()));
    }
    constexpr size_t kEventTypeBytes = 72;
    for (ByteCursor entries(bytes_of(types)); entries.remaining() >= kEventTypeBytes;)
      add_event_type(ByteCursor(entries.take(kEventTypeBytes)));

    // perf writes the size, and all that follows the data, only when it ends.
    header_.data = ByteCursor(file_, data.offset).rest();
    header_.is_cut = data.size == 0 || data.size > header_.data.size();
    if (header_.is_cut) return;
    header_.data = header_.data.first(data.size);
    try {
      ByteCursor sections(file_, data.offset + data.size);
      const auto features = in.at_end() ? 0 : in.read<uint64_t>();
      for (uint64_t feature = 0; feature < 64; ++feature)
        if ((features >> feature & 1) != 0)
          read_feature(feature, ByteCursor(bytes_of(sections.read<Section>())));
    } catch (const TruncatedError&) {
      header_.is_cut = true;
    }
  }

  // Here the header comes as records, and a build id may follow the mappings that need it.
  void read_pipe_mode(Bytes data) {
    header_.data = data;
    while (const std::optional<Bytes> record = take_record(data)) {
      ByteCursor in(*record, sizeof(perf_event_header));
      switch (header_of(*record).type) {
        case kAttrRecord: {
          const Bytes attr = in.take(std::max<uint32_t>(attr_from(in.rest()).size, PERF_ATTR_SIZE_VER0));
          add_event(attr, in.rest());
          break;
        }
        case kEventTypeRecord:
          add_event_type(in);
          break;
        case kBuildIdRecord:
          add_build_id(*record);
          break;
        case kEventUpdateRecord:
          if (constexpr uint64_t kName = 2; in.read<uint64_t>() == kName) {
            const auto id = in.read<uint64_t>();
            name_event(id, in.c_string());
          }
          break;
        case kFeatureRecord: {
          const auto feature = in.read<uint64_t>();
          read_feature(feature, in);
          break;
        }
        default:
          break;
      }
    }
  }

  void read_feature(uint64_t feature, ByteCursor in) {
    // A section is empty when perf could not learn the fact.
    if (in.at_end()) return;
    switch (feature) {
      case kBuildIds:
        for (Bytes rest = in.rest(); const std::optional<Bytes> record = take_record(rest);)
          add_build_id(*record);
        break;
      case kHostname:
        header_.host = counted_string(in);
        break;
      case kOsRelease:
        header_.kernel = counted_string(in);
        break;
      case kArchitecture: {
        const std::string_view name = counted_string(in);
        header_.arch = name == "x86_64" ? Arch::X86_64 : name == "aarch64" ? Arch::Aarch64 : Arch::Other;
        has_architecture_ = true;
        break;
      }
      case kCommandLine: {
        std::vector<std::string> words;
        for (auto count = in.read<uint32_t>(); count > 0; --count) words.emplace_back(counted_string(in));
        // Once the words are joined, the end of a secret that holds a space cannot be told.
        for (const std::string& word : without_secrets(words))
          header_.command.append(header_.command.empty() ? "" : " ").append(word);
        break;
      }
      case kEventNames:
        read_event_names(in);
        break;
      default:
        break;
    }
  }

  void read_event_names(ByteCursor in) {
    const auto count = in.read<uint32_t>(), attr_size = in.read<uint32_t>();
    for (uint32_t index = 0; index < count; ++index) {
      in.skip(attr_size);
      const auto id_count = in.read<uint32_t>();
      const std::string_view name = counted_string(in);
      ByteCursor ids(in.take(uint64_t{id_count} * sizeof(uint64_t)));
      if (!ids.at_end())
        name_event(ids.read<uint64_t>(), name);
      else if (count == header_.events.size())
        header_.events[index].name = name;
    }
  }

  void add_event(Bytes attr, Bytes ids) {
    id_bytes_ += ids.size();
    if (header_.events.size() == kMaxAttrs) fail("it describes more events than the limit of {}", kMaxAttrs);
    if (id_bytes_ > file_.size()) fail("the events' ids overlap in the header");
    PerfEvent& event = header_.events.emplace_back(PerfEvent{attr_from(attr)});
    for (ByteCursor in(ids); in.remaining() >= sizeof(uint64_t);)
      event_of_id_[event.ids.emplace_back(in.read<uint64_t>())] = header_.events.size() - 1;
  }

  void name_event(uint64_t id, std::string_view name) {
    if (const auto found = event_of_id_.find(id); found != event_of_id_.end())
      header_.events[found->second].name = name;
  }

  // How the oldest versions name events: by config alone, which is unique only among tracepoints.
  void add_event_type(ByteCursor in) {
    const auto config = in.read<uint64_t>();
    tracepoint_names_[config] = in.c_string();
  }

  void add_build_id(Bytes record) {
    constexpr uint16_t kHasSize = 1 << 15;
    constexpr size_t kLongest = 20;
    const uint16_t misc = header_of(record).misc;
    if ((misc & PERF_RECORD_MISC_CPUMODE_MASK) > PERF_RECORD_MISC_USER) return;
    ByteCursor in(record, sizeof(perf_event_header) + sizeof(int32_t));
    Bytes id = in.take(kLongest);
    const auto size = static_cast<uint8_t>(in.read<uint32_t>());
    if ((misc & kHasSize) != 0) {
      id = id.first(std::min<size_t>(size, kLongest));
    } else {
      // Older versions pad MD5 and xxHash ids with zeros.
      const size_t used = as_text(id).find_last_not_of('\0') + 1;
      id = id.first(used == 0 ? 0 : used <= 8 ? 8 : used <= 16 ? 16 : kLongest);
    }
    const auto [entry, is_new] = header_.build_ids.try_emplace(in.c_string(), id);
    if (as_text(entry->second) != as_text(id)) entry->second = {};
  }

  // A cut file has lost its features, but the registers that perf asks for differ by architecture.
  void guess_architecture(uint64_t register_mask) {
    constexpr uint64_t kX86Registers = 0xff0fff, kAarch64Registers = 0x1ffffffff,
                       kVectorGranule = uint64_t{1} << 46;
    if (register_mask == kX86Registers) header_.arch = Arch::X86_64;
    if ((register_mask & ~kVectorGranule) == kAarch64Registers) header_.arch = Arch::Aarch64;
  }

  Bytes file_;
  PerfHeader header_;
  bool has_architecture_ = false;
  size_t id_bytes_ = 0;
  std::unordered_map<uint64_t, size_t> event_of_id_;
  std::unordered_map<uint64_t, std::string_view> tracepoint_names_;
};

}  // namespace

PerfHeader read_perf_header(Bytes file) {
  if (as_text(file).starts_with("2ELIFREP"))
    fail(
        "this perf.data comes from a big-endian machine\nconvert it with `perf script`, and give scorch the "
        "text");
  return HeaderReader(file).read();
}

}  // namespace scorch::importers
