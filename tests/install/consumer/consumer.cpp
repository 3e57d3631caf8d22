#include <scorch/counters.h>

#include <cstdio>

int main() {
  scorch::CounterGroup counters{"page-faults"};
  std::string text;
  {
    const auto region = counters.measure();
    text.assign(10'000'000, 'x');
  }
  const double faults = counters.value("page-faults").value_or(0);
  std::printf("%.0f page faults\n", faults);
  return faults > 0 ? 0 : 1;
}
