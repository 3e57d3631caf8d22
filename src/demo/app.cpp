// A program to try scorch on. Its three loops are slow for different reasons: memory bandwidth, cache misses
// and mispredicted branches. The argument scales the work.

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <vector>

namespace demo {

using Table = std::vector<uint32_t>;

inline uint32_t next_random(uint64_t& state) {
  state = state * 6364136223846793005 + 1442695040888963407;
  return static_cast<uint32_t>(state >> 32);
}

[[gnu::noinline]] Table make_table(size_t size) {
  Table table(size);
  uint64_t state = size;
  for (uint32_t& value : table) value = next_random(state);
  return table;
}

[[gnu::noinline]] uint64_t sequential_sum(const Table& table) {
  uint64_t sum = 0;
  for (const uint32_t value : table) sum += value;
  return sum;
}

// Each place depends on the value before, so the misses cannot overlap.
[[gnu::noinline]] uint64_t random_gather(const Table& table, uint64_t state) {
  uint64_t sum = 0;
  for (int i = 0; i < 200'000; ++i) sum += table[(next_random(state) + sum) % table.size()];
  return sum;
}

[[gnu::noinline]] uint64_t unpredictable_branches(const Table& table) {
  volatile uint64_t odd = 0;  // a volatile store cannot become a conditional move
  for (size_t i = 0; i < table.size() / 4; ++i) {
    if ((table[i] & 1) != 0) odd = odd + 1;
  }
  return odd;
}

[[gnu::noinline]] uint64_t run_round(Table& table, uint32_t round) {
  table[0] = round;
  return sequential_sum(table) + random_gather(table, round) + unpredictable_branches(table);
}

}  // namespace demo

int main(int argc, char** argv) {
  const auto rounds = static_cast<uint32_t>(argc > 1 ? std::atoi(argv[1]) : 10);
  demo::Table table = demo::make_table(size_t{1} << 24);
  uint64_t checksum = 0;
  for (uint32_t round = 0; round < rounds; ++round) checksum += demo::run_round(table, round);
  std::printf("checksum %llu\n", static_cast<unsigned long long>(checksum));
}
