#include "scorch/profile/function_name.h"

#include <gtest/gtest.h>

namespace scorch {
namespace {

TEST(FunctionName, DemanglesCppWithParameters) {
  EXPECT_EQ(function_name("_ZN2ns3Foo3runEi"), "ns::Foo::run(int)");
  EXPECT_EQ(function_name("_Z3maxIiET_S0_S0_"), "max<int>(int, int)");
  EXPECT_EQ(function_name("_Znwm@plt"), "operator new(unsigned long)@plt");
  EXPECT_EQ(function_name("f"), "f");
}

TEST(FunctionName, FoldsClonesAndVersions) {
  EXPECT_EQ(function_name("_Z4workv.part.0.isra.0.cold"), "work()");
  EXPECT_EQ(function_name("parse.constprop.12"), "parse");
  EXPECT_EQ(function_name("memcpy@@GLIBC_2.14"), "memcpy");
  EXPECT_EQ(function_name("main.func1.2"), "main.func1.2");
}

TEST(FunctionName, DropsRustHashes) {
  EXPECT_EQ(function_name("_ZN4core3fmt5write17h0123456789abcdefE"), "core::fmt::write");
  EXPECT_EQ(function_name("_RNvCs1234_7mycrate3foo.llvm.123"), "mycrate::foo");
}

}  // namespace
}  // namespace scorch
