#include "machine_facts.h"

#include <re2/re2.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "scorch/base/clock.h"
#include "scorch/base/files.h"
#include "scorch/base/format.h"
#include "scorch/base/text.h"
#include "scorch/metrics/expression.h"
#include "scorch/perf/targets.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace scorch::metrics {
namespace {

constexpr std::string_view kLiterals[] = {"smt_on",    "core_wide",  "num_cpus",     "num_cpus_online",
                                          "num_cores", "num_dies",   "num_packages", "system_tsc_freq",
                                          "slots",     "target_cpu", "has_pmem"};

std::string cpu_file(int cpu, std::string_view name) {
  return std::string{trim(read_file(formatted("/sys/devices/system/cpu/cpu{}/{}", cpu, name)).value_or(""))};
}

#if defined(__x86_64__)
std::string hardware_cpu_id() {
  unsigned version = 0, unused = 0, vendor[3] = {};
  __cpuid(0, unused, vendor[0], vendor[2], vendor[1]);
  __cpuid(1, version, unused, unused, unused);
  const unsigned base_family = (version >> 8) & 0xf;
  const unsigned family = base_family + (base_family == 0xf ? (version >> 20) & 0xff : 0);
  const unsigned model = ((version >> 4) & 0xf) | (family >= 6 ? (version >> 12) & 0xf0 : 0);
  return formatted("{}-{}-{:X}-{:X}", std::string_view{reinterpret_cast<const char*>(vendor), sizeof vendor},
                   family, model, version & 0xf);
}

// Timed, because CPUID gives the rate only on some Intel CPUs and seldom in a VM.
double tsc_hertz() {
  struct Reading {
    uint64_t ticks, ns;
  };
  const auto read_both = [] {
    Reading best{};
    uint64_t narrowest = UINT64_MAX;  // the try that nothing interrupted
    for (int attempt = 0; attempt < 5; ++attempt) {
      const uint64_t before = __builtin_ia32_rdtsc(), ns = now_ns(CLOCK_MONOTONIC_RAW);
      const uint64_t width = __builtin_ia32_rdtsc() - before;
      if (width < narrowest) best = {before + width / 2, ns};
      narrowest = std::min(narrowest, width);
    }
    return best;
  };
  const Reading start = read_both();
  ::usleep(2000);
  const Reading end = read_both();
  return static_cast<double>(end.ticks - start.ticks) * 1e9 / static_cast<double>(end.ns - start.ns);
}
#else
std::string hardware_cpu_id() { return cpu_file(perf::online_cpus()[0], "regs/identification/midr_el1"); }
double tsc_hertz() { return kUnknown; }
#endif

std::optional<uint64_t> hex_number(std::string_view text) {
  return text.starts_with("0x") ? parse_integer<uint64_t>(text.substr(2), 16) : std::nullopt;
}

// The distinct cores, dies or packages among some CPUs.
std::set<std::string> distinct(const std::vector<int>& cpus, std::string_view file) {
  std::set<std::string> lists;
  for (const int cpu : cpus) lists.insert(cpu_file(cpu, file));
  return lists;
}

// Whether the count takes in every thread of each core that it touches.
bool covers_whole_cores(const counters::Target& target) {
  if (!target.is_cpu_wide()) return false;
  size_t threads = 0;
  for (const std::string& core : distinct(target.cpus, "topology/thread_siblings_list"))
    threads += core.empty() ? 0 : perf::parse_cpu_list(core).size();
  return threads == target.cpus.size();
}

}  // namespace

std::string this_cpu_id() {
  const char* forced = std::getenv("PERF_CPUID");
  return forced && *forced ? forced : hardware_cpu_id();
}

bool cpu_matches(const std::string& pattern, const std::string& cpu_id) {
  if (const auto midr = hex_number(cpu_id)) {
    constexpr uint64_t kRevision = 0xf0000f;
    const auto wanted = hex_number(pattern);
    return wanted && (*wanted & ~kRevision) == (*midr & ~kRevision) &&
           (*midr & kRevision) >= (*wanted & kRevision);
  }
  // No CPU id needs a large pattern, and a formula may hold thousands.
  constexpr int kMaxPatternBytes = 16 << 10;
  RE2::Options options(RE2::Quiet);
  options.set_case_sensitive(false);
  options.set_max_mem(kMaxPatternBytes);
  return RE2::FullMatch(cpu_id, RE2(formatted("({})(-[0-9A-F]+)?", pattern), options));
}

bool is_literal(std::string_view name) {
  return std::find(std::begin(kLiterals), std::end(kLiterals), name) != std::end(kLiterals);
}

double literal_value(std::string_view name, const counters::Target& target, perf::Pmus& pmus) {
  const auto count = [](std::string_view file) {
    return static_cast<double>(distinct(perf::online_cpus(), file).size());
  };
  const auto online = [] { return static_cast<double>(perf::online_cpus().size()); };
  if (name == "smt_on") return count("topology/thread_siblings_list") < online() ? 1 : 0;
  if (name == "core_wide") return covers_whole_cores(target) ? 1 : 0;
  if (name == "target_cpu") return target.is_cpu_wide() ? 1 : 0;
  if (name == "num_cpus") {
    const auto present = read_file("/sys/devices/system/cpu/present");
    return present ? static_cast<double>(perf::parse_cpu_list(*present).size()) : online();
  }
  if (name == "num_cpus_online") return online();
  if (name == "num_cores") return count("topology/thread_siblings_list");
  if (name == "num_packages") return count("topology/physical_package_id");
  if (name == "num_dies")
    return std::max(count("topology/die_cpus_list"), count("topology/physical_package_id"));
  if (name == "has_pmem") return ::access("/sys/firmware/acpi/tables/NFIT", F_OK) == 0 ? 1 : 0;
  if (name == "system_tsc_freq") return tsc_hertz();
  if (name != "slots" || pmus.cores().empty()) return kUnknown;
  const uint64_t slots = hex_number(pmus.cores()[0].read("caps", "slots").value_or("")).value_or(0);
  return slots == 0 ? kUnknown : static_cast<double>(slots);
}

}  // namespace scorch::metrics
