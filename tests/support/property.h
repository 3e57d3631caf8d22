#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cstdint>
#include <cstdlib>
#include <functional>

namespace scorch::test {

// Seeded, unless RC_PARAMS says otherwise.
inline void check_property(const std::function<void()>& property) {
  setenv("RC_PARAMS", "seed=1 max_success=150", /*overwrite=*/0);
  EXPECT_TRUE(rc::check(property));
}

// Within a property: any number from 0 up to the limit, however early the round.
inline uint32_t below(uint32_t limit) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0U, limit));
}

}  // namespace scorch::test
