#include <gmock/gmock.h>

#include "scorch/analysis/names.h"
#include "support/error_of.h"
#include "test_profile.h"

namespace scorch::test {
namespace {

using testing::HasSubstr;

TEST(Names, LoseTheirParametersAndTemplateArguments) {
  EXPECT_EQ(without_parameters("a::f<int (*)(int)>(void (*)(int)) const &"), "a::f<int (*)(int)>");
  EXPECT_EQ(without_parameters("A::operator()(int)"), "A::operator()");
  for (const char* whole :
       {"A::operator()", "(anonymous namespace)::f", "main.(*T).Run", "f()::{lambda()#1}"}) {
    EXPECT_EQ(without_parameters(whole), whole);
  }
  EXPECT_EQ(replace_template_arguments("v<p<a, b>, c>::operator<<(s<d>)", 2, "<>"),
            "v<p<>, c>::operator<<(s<d>)");
  EXPECT_EQ(replace_template_arguments("p<a>::operator->()", 1, ""), "p::operator->()");
  EXPECT_EQ(replace_template_arguments("<Vec<u8> as Drop>::drop", 1, ""), "<Vec as Drop>::drop");
  EXPECT_EQ(replace_template_arguments("m::<impl Eq<B> for A>::eq", 1, ""), "m::<impl Eq for A>::eq");
  EXPECT_EQ(replace_template_arguments("java/lang/Thread.<init>", 1, ""), "java/lang/Thread.<init>");
}

TEST(Names, OfRustMethodsGoByTheirType) {
  const std::pair<const char*, const char*> expected[] = {
      {"<a::Vec<T> as b::From<fn() -> X>>::from::{closure#0}", "a::Vec<T>::from::{closure#0}"},
      {"<Map<<T as I>::Item>>::new", "Map<<T as I>::Item>::new"},
      {"cmp::<impl Eq<[B]> for [A]>::eq", "cmp::[A]::eq"},
      {"num::<impl u64>::pow", "num::u64::pow"}};
  for (const auto& [name, plain] : expected) EXPECT_EQ(with_plain_impl(name), plain);
  for (const char* whole : {"<module>", "<a as b", "f::<T>", "<", ""})
    EXPECT_EQ(with_plain_impl(whole), whole);

  const Profile profile = make_profile(
      {{"<a::Vec<T> as Drop>::drop;<a::Box<T> as Drop>::drop;a::swap::<u8>;a::swap::<u8>::{closure#0}"}});
  EXPECT_EQ(profile.strings[find_function(profile, "Vec::drop")], "<a::Vec<T> as Drop>::drop");
  EXPECT_EQ(profile.strings[find_function(profile, "swap")], "a::swap::<u8>");
  EXPECT_EQ(profile.strings[find_function(profile, "swap::{closure#0}")], "a::swap::<u8>::{closure#0}");
}

TEST(Names, FindTheFunctionThatWasMeant) {
  const Profile profile = make_profile(
      {{"main;ns::Table<int>::find(int) const;ns::add(int);ns::add(long);add_all();str[abi:cxx11]()"}});
  const auto found = [&](const char* name) { return profile.strings[find_function(profile, name)]; };
  for (const char* name : {"ns::Table<int>::find", "ns::Table::find", "Table::find", "find"}) {
    EXPECT_EQ(found(name), "ns::Table<int>::find(int) const");
  }
  EXPECT_EQ(found("add(long)"), "ns::add(long)");
  EXPECT_EQ(found("str"), "str[abi:cxx11]()");
  EXPECT_EQ(error_of([&] { found("ns::add"); }),
            "'ns::add' is ambiguous; name one of:\nns::add(int)\nns::add(long)");
  EXPECT_THAT(error_of([&] { found("fnid"); }), HasSubstr("did you mean:\nns::Table::find"));
}

}  // namespace
}  // namespace scorch::test
