#include "libpfm.h"

#include <perfmon/pfmlib_perf_event.h>

#include "scorch/base/format.h"
#include "scorch/base/text.h"

namespace scorch::metrics {
namespace {

// Its uncore events cover one box of many, which would pass for the whole.
std::vector<pfm_pmu_info_t> libpfm_core_pmus() {
  std::vector<pfm_pmu_info_t> pmus;
  if (::pfm_initialize() != PFM_SUCCESS) return pmus;
  for (int id = 0; id < PFM_PMU_MAX; ++id) {
    pfm_pmu_info_t pmu{};
    pmu.size = sizeof pmu;
    if (::pfm_get_pmu_info(static_cast<pfm_pmu_t>(id), &pmu) == PFM_SUCCESS && pmu.is_present &&
        pmu.type == PFM_PMU_TYPE_CORE)
      pmus.push_back(pmu);
  }
  return pmus;
}

}  // namespace

std::optional<std::string> libpfm_terms(const std::string& name) {
  for (const pfm_pmu_info_t& pmu : libpfm_core_pmus()) {
    perf_event_attr attr{};
    pfm_perf_encode_arg_t request{};
    request.size = sizeof request;
    request.attr = &attr;
    if (::pfm_get_os_event_encoding(formatted("{}::{}", pmu.name, name).c_str(), PFM_PLM0 | PFM_PLM3,
                                    PFM_OS_PERF_EVENT, &request) == PFM_SUCCESS)
      return formatted("config={:#x},config1={:#x}", attr.config, attr.config1);
  }
  return std::nullopt;
}

std::vector<std::string> libpfm_names() {
  std::vector<std::string> names;
  for (const pfm_pmu_info_t& pmu : libpfm_core_pmus()) {
    for (int id = pmu.first_event; id != -1; id = ::pfm_get_event_next(id)) {
      pfm_event_info_t event{};
      event.size = sizeof event;
      if (::pfm_get_event_info(id, PFM_OS_NONE, &event) != PFM_SUCCESS) continue;
      const size_t before = names.size();
      for (int index = 0; index < event.nattrs; ++index) {
        pfm_event_attr_info_t mask{};
        mask.size = sizeof mask;
        if (::pfm_get_event_attr_info(id, index, PFM_OS_NONE, &mask) == PFM_SUCCESS &&
            mask.type == PFM_ATTR_UMASK)
          names.push_back(lower_case(formatted("{}.{}", event.name, mask.name)));
      }
      if (names.size() == before) names.push_back(lower_case(event.name));
    }
  }
  return names;
}

}  // namespace scorch::metrics
