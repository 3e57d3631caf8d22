// The one place where a sampler is registered.

#include "sampler.h"
#include "scorch/base/suggestion.h"

namespace scorch::recorder {
namespace {

struct SamplerKind {
  std::string_view name;
  std::unique_ptr<Sampler> (*make)(const SamplerRequest&);
};

// Best first.
constexpr SamplerKind kSamplers[] = {
    {"bpf", make_bpf_sampler},
    {"perf", make_perf_sampler},
    {"ptrace", make_ptrace_sampler},
};

}  // namespace

std::vector<std::string> sampler_names() {
  std::vector<std::string> names;
  for (const SamplerKind& kind : kSamplers) names.emplace_back(kind.name);
  return names;
}

std::unique_ptr<Sampler> make_sampler(SamplerRequest request) {
  const std::string& named = request.options.sampler;
  std::string problem;
  for (const SamplerKind& kind : kSamplers) {
    if (!named.empty() && named != kind.name) continue;
    try {
      return kind.make(request);
    } catch (const NoPerfEvents& refused) {
      request.perf_refusal = refused.refusal;
      problem = refused.what();
    } catch (const SamplerUnavailable& unavailable) {
      // Why perf events are refused says more than why a fallback cannot stand in for them.
      if (!request.perf_refusal) problem = unavailable.what();
    }
  }
  if (problem.empty())
    throw UsageError(formatted("--sampler takes {}, not '{}'", comma_list(sampler_names()), named));
  if (!named.empty()) fail("the {} sampler cannot work here: {}", named, problem);
  throw Error(problem);
}

}  // namespace scorch::recorder
