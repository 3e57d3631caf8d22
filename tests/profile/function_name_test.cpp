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

TEST(FunctionName, SpellsOtherLanguagesAsTheirSourceDoes) {
  const std::pair<const char*, const char*> cases[] = {
      {"_D6shapes5Curve4bendMFiZv.part.0", "shapes.Curve.bend(int)"},
      {"camlStdlib__List__map_482", "Stdlib.List.map"},
      {"camlDune__exe__Main.run__twice_17", "Main.run__twice"},
      {"camlMain$add_17", "Main.add"},
      {"camlStdlib__$40_196", "Stdlib.@"},
      {"caml_alloc_shr", "caml_alloc_shr"},
      {"__heat_MOD_relax.constprop.0", "heat::relax"},
      {"_QMheatFrelaxPsweep", "heat::relax::sweep"},
      {"sweep.0", "sweep"},
      {"SYSTEM$_$TOBJECT_$__$$_FREE", "SYSTEM.TOBJECT.FREE"},
      {"P$ORBIT_$$_SIMULATE$TBODY$$LONGINT", "ORBIT.SIMULATE"},
      {"__GI__IO_un_link.part.0", "_IO_un_link"},
      {"_DYNAMIC", "_DYNAMIC"}};
  for (const auto& [symbol, name] : cases) EXPECT_EQ(function_name(symbol), name);
}

TEST(FunctionName, DropsRustHashes) {
  EXPECT_EQ(function_name("_ZN4core3fmt5write17h0123456789abcdefE"), "core::fmt::write");
  EXPECT_EQ(function_name("_RNvCs1234_7mycrate3foo.llvm.123"), "mycrate::foo");
}

}  // namespace
}  // namespace scorch
