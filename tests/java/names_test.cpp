#include <gtest/gtest.h>

#include "jvm/java_names.h"
#include "jvm/packed_numbers.h"

namespace scorch::runtimes::jvm {
namespace {

TEST(JavaNames, ClassesMadeAtRunTimeHaveTheSameNameInEveryRun) {
  EXPECT_EQ(class_name("com/shop/Ledger$Entry"), "com.shop.Ledger$Entry");
  EXPECT_EQ(class_name("com/shop/Ledger$$Lambda$14+0x0000000800c03000"), "com.shop.Ledger$$Lambda");
  EXPECT_EQ(class_name("com/shop/Ledger$$Lambda+0x00007f2c"), "com.shop.Ledger$$Lambda");
  EXPECT_TRUE(is_call_adapter("java/lang/invoke/LambdaForm$MH+0x00007f2c"));
  EXPECT_FALSE(is_call_adapter("com/shop/Ledger$Holder"));
}

TEST(JavaNames, ParametersAndFilesAreAsInTheSource) {
  EXPECT_EQ(parameter_list("(I[[Ljava/util/Map$Entry;ZLTop;)V"), "(int, Map$Entry[][], boolean, Top)");
  EXPECT_EQ(parameter_list("()J"), "()");
  EXPECT_EQ(source_path("com/shop/Ledger$1", "Ledger.java"), "com/shop/Ledger.java");
  EXPECT_EQ(source_path("Top", "Top.kt"), "Top.kt");
  EXPECT_EQ(from_modified_utf8("a\xed\xa0\xb5\xed\xb1\xa5"), "a\U0001d465");
}

TEST(PackedNumbers, AvoidZeroBytesFromJdk20) {
  EXPECT_EQ(PackedNumbers("\xc0\x02", {.major_version = 17}).number(), 192U + 2 * 64);
  EXPECT_EQ(PackedNumbers("\xc0\x02", {.major_version = 21}).number(), 191U + 1 * 64);
  EXPECT_THROW(PackedNumbers("\xc0", {}).number(), Error);
}

}  // namespace
}  // namespace scorch::runtimes::jvm
