#include "definition_sources.h"
#include "machine_facts.h"
#include "scorch/base/text.h"

namespace scorch::metrics {
namespace {

constexpr BuiltinFile kFiles[] = {
#include "builtin_files.inc"
};

// The first match wins.
constexpr BuiltinModel kModels[] = {
    {"Sandy Bridge, Ivy Bridge", "GenuineIntel-6-(2A|2D|3A|3E)",
     "intel intel-big-core sandybridge fetch-sandybridge flops-sandybridge"},
    {"Haswell", "GenuineIntel-6-(3C|3F|45|46)", "intel intel-big-core sandybridge fetch-sandybridge"},
    {"Broadwell", "GenuineIntel-6-(3D|47|4F|56)",
     "intel intel-big-core sandybridge fetch-sandybridge flops-avx2"},
    {"Skylake to Comet Lake", "GenuineIntel-6-(4E|5E|8E|9E|A5|A6)",
     "intel intel-big-core sandybridge skylake flops-avx2"},
    {"Skylake server, Cascade Lake", "GenuineIntel-6-55",
     "intel intel-big-core sandybridge skylake flops-avx2 flops-avx512"},
    {"Ice Lake, Tiger Lake, Rocket Lake", "GenuineIntel-6-(66|6A|6C|7D|7E|8C|8D|A7)",
     "intel intel-big-core intel-topdown icelake flops-avx2 flops-avx512"},
    {"Sapphire, Emerald and Granite Rapids", "GenuineIntel-6-(8F|CF|AD|AE)",
     "intel intel-big-core intel-topdown goldencove flops-avx2 flops-avx512"},
    {"Alder Lake, Raptor Lake", "GenuineIntel-6-(97|9A|B7|BA|BF)",
     "intel intel-big-core intel-topdown goldencove flops-avx2", "intel intel-topdown"},
    {"Meteor, Lunar, Arrow and Panther Lake", "GenuineIntel-6-(AA|AC|B5|BD|C5|C6|CC|D5)",
     "intel intel-big-core intel-topdown goldencove flops-avx2", "intel intel-topdown flops-crestmont"},
    {"Tremont, Alder Lake-N", "GenuineIntel-6-(86|96|9C|BE)", "intel intel-topdown"},
    {"Sierra Forest, Grand Ridge, Clearwater Forest", "GenuineIntel-6-(AF|B6|DD)",
     "intel intel-topdown flops-crestmont"},
    {"other Intel", "GenuineIntel-(6|18|19)-[0-9A-F]+", "intel intel-topdown"},
    {"Zen", "AuthenticAMD-23-[12]?[0-9A-F]", "zen"},
    {"Zen 2", "AuthenticAMD-23-[0-9A-F]+", "zen zen2"},
    {"Zen 3", "AuthenticAMD-25-[245]?[0-9A-F]", "zen zen2 zen3"},
    {"Zen 4", "AuthenticAMD-25-[0-9A-F]+", "zen zen3 zen4"},
    {"Zen 5", "AuthenticAMD-26-[12467]?[0-9A-F]", "zen zen3 zen4 zen5"},
    {"Neoverse N1", "0x410fd0c0", "neoverse"},
    {"Neoverse V1, N2, V2", "0x410fd400 0x410fd490 0x410fd4f0", "neoverse neoverse-v1"},
    {"Neoverse N3, V3", "0x410fd8e0 0x410fd830 0x410fd840", "neoverse neoverse-v1 neoverse-v3"},
};

const BuiltinModel* model_of(const std::string& cpu_id) {
  for (const BuiltinModel& model : kModels) {
    for (const std::string_view pattern : split(model.cpu_ids, ' ')) {
      if (cpu_matches(std::string{pattern}, cpu_id)) return &model;
    }
  }
  return nullptr;
}

}  // namespace

std::span<const BuiltinModel> builtin_models() { return kModels; }
std::span<const BuiltinFile> builtin_files() { return kFiles; }

std::vector<Source> builtin_sources(const std::string& cpu_id, bool hybrid) {
  std::vector<Source> sources{{.path = "standard", .standard = true}, {.path = "common"}};
  const auto add = [&](std::string_view files, const char* pmu) {
    for (const std::string_view file : split(files, ' ')) sources.push_back({std::string{file}, pmu});
  };
  if (const BuiltinModel* model = model_of(cpu_id)) {
    const bool has_both = hybrid && !model->small_cores.empty();
    add(model->files, has_both ? "cpu_core" : "");
    if (has_both) add(model->small_cores, "cpu_atom");
  }
  return sources;
}

}  // namespace scorch::metrics
