#include "program.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstring>

#include "library_options.h"
#include "sampler.bpf.o.h"
#include "scorch/perf/open.h"
#include "wait_messages.h"

namespace scorch::recorder::bpf {

Program::Program(const Settings& settings, const std::vector<const char*>& entries)
    : object_(open_object(&scorch_bpf_sampler, &scorch_bpf_sampler_end)) {
  perf::raise_descriptor_limit();  // each CPU takes eight
  const auto is_wanted = [&](std::string_view name) {
    return std::count(entries.begin(), entries.end(), name) != 0;
  };
  for (bpf_program* entry = nullptr; (entry = ::bpf_object__next_program(object_.get(), entry)) != nullptr;)
    ::bpf_program__set_autoload(entry, is_wanted(::bpf_program__name(entry)));
  const auto named = [this](const char* name) { return ::bpf_object__find_map_by_name(object_.get(), name); };
  if (::bpf_map__set_initial_value(named(".rodata.settings"), &settings, sizeof settings) != 0 ||
      ::bpf_map__set_max_entries(named("watched_cpus"),
                                 static_cast<uint32_t>(::libbpf_num_possible_cpus())) != 0 ||
      ::bpf_map__set_max_entries(named("threads"), is_wanted("on_switch") ? kMaxWaitingThreads : 1) != 0 ||
      ::bpf_object__load(object_.get()) != 0)
    refuse("load the BPF program");

  constexpr size_t kTargetBytes = kMaxIds / kIdsPerWord * sizeof(uint64_t);
  void* address = ::mmap(nullptr, kTargetBytes, PROT_READ | PROT_WRITE, MAP_SHARED, map("targets"), 0);
  if (address == MAP_FAILED) refuse("map the BPF program's targets");
  targets_ = {address, kTargetBytes};
}

int Program::map(const char* name) const { return ::bpf_object__find_map_fd_by_name(object_.get(), name); }

int Program::entry_fd(const char* entry) const {
  return ::bpf_program__fd(::bpf_object__find_program_by_name(object_.get(), entry));
}

void Program::attach(const char* entry) {
  // The kernel already knows the tracepoint of a typed program.
  const bpf_program* program = ::bpf_object__find_program_by_name(object_.get(), entry);
  const char* tracepoint = ::bpf_program__type(program) == BPF_PROG_TYPE_RAW_TRACEPOINT
                               ? std::strchr(::bpf_program__section_name(program), '/') + 1
                               : nullptr;
  if (!links_.emplace_back(std::max(::bpf_raw_tracepoint_open(tracepoint, entry_fd(entry)), -1)))
    refuse("attach the BPF program to the scheduler");
}

void Program::attach(const char* entry, const UniqueFd& event, Cookie cookie) {
  bpf_link_create_opts options;
  clear_options(options);
  options.perf_event.bpf_cookie = cookie.word;
  if (!links_.emplace_back(
          std::max(::bpf_link_create(entry_fd(entry), event.get(), BPF_PERF_EVENT, &options), -1)))
    refuse("attach the BPF program to the event");
}

void Program::add_target(pid_t id, TargetBit bit) {
  const auto index = static_cast<uint32_t>(id) % kMaxIds;
  uint64_t& word = reinterpret_cast<uint64_t*>(targets_.bytes().data())[index / kIdsPerWord];
  std::atomic_ref(word) |= uint64_t{bit} << (index % kIdsPerWord * 2);
}

void Program::set_bytes(const char* map_name, const void* key, const void* value) {
  if (::bpf_map_update_elem(map(map_name), key, value, BPF_ANY) != 0) refuse("set up the BPF program");
}

}  // namespace scorch::recorder::bpf
