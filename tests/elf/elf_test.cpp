#include <gmock/gmock.h>

#include "scorch/base/error.h"
#include "scorch/elf/symbol_index.h"
#include "support/run.h"

namespace scorch::elf {
namespace {

TEST(ElfFile, RefusesWhatIsNotElf) {
  const std::string text(200, 'x');
  EXPECT_THROW((ElfFile{as_bytes(text), nullptr}), Error);
  EXPECT_TRUE(build_id_of(as_bytes("\177ELF")).empty());
}

TEST(ElfFile, ReadsTheBuildIdThatReadelfShows) {
  const std::string path = test::build_path("tests/stacks/fixtures/gcc-bfd");
  const std::string shown = test::Sandbox{}.run("readelf -n " + path + " | sed -n 's/.*Build ID: //p'").out;
  EXPECT_EQ(to_hex(ElfFile{path}.build_id()) + "\n", shown);
}

TEST(BuildId, MatchesOnlyItselfOrItsPaddedForm) {
  EXPECT_TRUE(same_build_id(as_bytes("abcd"), as_bytes(std::string("abcd") + std::string(16, '\0'))));
  EXPECT_FALSE(same_build_id(as_bytes("abcd"), as_bytes("abcde")));
  EXPECT_FALSE(same_build_id({}, {}));
}

TEST(SymbolIndex, PicksThePublicAliasAndTheInnerSymbolAndLeavesGaps) {
  const test::Sandbox box;
  box.write("code.s", R"(
    .text
    .globl __private, public
    .type __private, %function; .type public, %function; .type inner, %function
    __private: public: .skip 4
    label: .skip 4
    inner: .skip 8
    .size inner, 8
    .skip 8
    .size __private, 24; .size public, 24
    .skip 8
  )");
  ASSERT_EQ(box.run("gcc -shared -nostdlib code.s -o code.so").status, 0);
  const ElfFile file{box.path("code.so")};
  const SymbolIndex index{file};
  std::vector<std::string> names;
  for (uint64_t offset = 0; offset < 32; offset += 4) {
    const Symbol* symbol = index.find(ImageAddr{file.section(".text")->address + offset});
    names.emplace_back(symbol != nullptr ? symbol->name : "-");
  }
  EXPECT_THAT(names,
              testing::ElementsAre("public", "public", "inner", "inner", "public", "public", "-", "-"));
}

}  // namespace
}  // namespace scorch::elf
