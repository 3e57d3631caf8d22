#include <cmath>

#include "machine_facts.h"
#include "scorch/base/error.h"
#include "scorch/metrics/expression.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace scorch::metrics;
  try {
    const Expression expression = Expression::parse({reinterpret_cast<const char*>(data), size});
    std::vector<double> values;
    for (const Symbol& symbol : expression.symbols()) {
      const bool is_id = symbol.kind == Symbol::Kind::CpuId;
      values.push_back(is_id ? cpu_matches(symbol.text, "GenuineIntel-6-55-4")
                             : static_cast<double>(values.size()));
    }
    const double whole = expression.evaluate(values);
    // Dropping what is not needed must not change the result.
    const std::vector<bool> needed = expression.needed(std::vector<double>(values.size(), kUnknown));
    for (size_t i = 0; i < values.size(); ++i) values[i] = needed[i] ? values[i] : kUnknown;
    if (!std::isnan(whole) && expression.evaluate(values) != whole) __builtin_trap();
  } catch (const scorch::Error&) {
  }
  return 0;
}
