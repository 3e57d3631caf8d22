#include <gmock/gmock.h>

#include <algorithm>
#include <random>
#include <set>

#include "module_files.h"
#include "scorch/base/files.h"
#include "scorch/base/text.h"
#include "support/run.h"

namespace scorch::unwind {
namespace {

const elf::SearchPaths kSystemPaths;

std::vector<uint64_t> random_addresses(Module& module, size_t count) {
  const elf::Section& text = *module.binary()->section(".text");
  std::mt19937_64 random{1};
  std::set<uint64_t> addresses;
  for (size_t tries = 0; addresses.size() < count && tries < count * 20; ++tries) {
    const uint64_t address = text.address + random() % text.bytes.size();
    const elf::Symbol* symbol = module.files().symbol_at(address);
    if (symbol != nullptr && symbol->sized) addresses.insert(address);
  }
  return {addresses.begin(), addresses.end()};
}

// Both tools may pick any alias or clone of a function, and where there is no linkage name we add scope and
// parameters.
bool is_same_function(const SourceFrame& ours, std::string_view theirs, bool is_alias) {
  const bool is_clone = ours.is_symbol && ours.function.starts_with(std::string(theirs) + ".");
  if (ours.function == theirs || theirs == "??" || is_alias || is_clone) return true;
  if (theirs.starts_with("__GI_") || theirs.starts_with("*")) return !ours.is_symbol;
  return !ours.is_symbol &&
         ours.function.find(theirs.substr(0, theirs.find_first_of("< "))) != std::string_view::npos;
}

class RealBinary : public testing::TestWithParam<const char*> {};

TEST_P(RealBinary, IsNamedAsLlvmSymbolizerNamesIt) {
  SKIP_WITHOUT_PROGRAM("llvm-symbolizer");
  const test::Sandbox box;
  const std::string path(trim(box.run(formatted("readlink -e {}", GetParam())).out));
  if (path.empty()) GTEST_SKIP() << GetParam() << " is not installed";
  Module module{path, [&] { return elf::ElfFile{path}; }, &kSystemPaths};
  if (module.files().debug_info() == nullptr) GTEST_SKIP() << path << " has no debug info here";
  const std::vector<uint64_t> addresses = random_addresses(module, 10'000);
  ASSERT_EQ(addresses.size(), 10'000U);
  std::string input;
  for (const uint64_t address : addresses) input += formatted("{:#x}\n", address);
  box.write("addresses", input);
  const std::string answers = box.run("llvm-symbolizer --no-demangle --obj " + path + " < addresses").out;
  const std::string listing =
      box.run(formatted("id=$(readelf -n {0} | sed -n 's/.*Build ID: //p');"
                        "nm {0} /usr/lib/debug/.build-id/${{id:0:2}}/${{id:2}}.debug; nm -D "
                        "--without-symbol-versions {0}",
                        path))
          .out;
  std::set<std::pair<uint64_t, std::string_view>> symbols;
  for (const std::string_view line : split(listing, '\n')) {
    if (const auto words = split(line, ' '); words.size() == 3)
      symbols.emplace(parse_integer<uint64_t>(words[0], 16).value_or(0), words[2]);
  }

  const std::vector<InlineChain> chains = module.name(addresses);
  const auto lines = split(answers, '\n');
  size_t next = 0, wrong = 0;
  std::string examples;
  for (size_t i = 0; i < addresses.size(); ++i, ++next) {
    bool agrees = true;
    size_t level = chains[i].size();
    for (; !lines.at(next).empty(); next += 2) {
      if (level-- == 0) level = 0, agrees = false;
      const SourceFrame& ours = chains[i][level];
      const auto place = split(lines.at(next + 1), ':');
      const bool is_alias =
          level == 0 && symbols.contains({module.files().symbol_at(addresses[i])->start, lines[next]});
      agrees = agrees && is_same_function(ours, lines[next], is_alias) &&
               place[1] == std::to_string(ours.line) &&
               (ours.line == 0 || base_name(place[0]) == base_name(ours.file));
      if (!agrees && wrong < 8)
        examples += formatted("{:#x}: {} {}:{} | {} {}\n", addresses[i], ours.function, ours.file, ours.line,
                              lines[next], lines[next + 1]);
    }
    if (!agrees || level != 0) ++wrong;
  }
  std::printf("%s: %zu of 10000 differ\n", path.c_str(), wrong);
  EXPECT_LE(wrong, 10U) << examples;
}

INSTANTIATE_TEST_SUITE_P(
    , RealBinary,
    testing::Values("/lib/*-linux-gnu/libc.so.6", "/usr/lib/*-linux-gnu/libtsan.so.2",
                    "$(dirname $(command -v scorch))/tests/stacks/fixtures/rust-default"));

// Overwrites a few bytes of each section in turn. Frames may be lost, but the process must not be.
TEST(CorruptBinary, NeverCrashesOrHangs) {
  std::mt19937_64 random{1};
  size_t named = 0;
  for (const char* fixture :
       {"gcc-dwarf5", "packed-zstd", "plt-mold", "gcc-debugframe", "no-tables", "minidebug"}) {
    const auto original = read_file(test::build_path(formatted("tests/stacks/fixtures/{}", fixture)));
    if (!original) continue;
    const elf::ElfFile clean{as_bytes(*original), nullptr};
    std::vector<Bytes> parts{clean.image().first(1024), clean.image().last(2048)};
    for (const elf::Section& section : clean.sections()) parts.push_back(section.bytes);
    for (size_t round = 0; round < parts.size() * 6; ++round) {
      const Bytes part = parts[round % parts.size()];
      if (part.empty()) continue;
      std::string image = *original;
      for (int flips = 0; flips < 6; ++flips)
        image[static_cast<size_t>(part.data() - clean.image().data()) + random() % part.size()] =
            static_cast<char>(random());
      Module module{"corrupt", [&] { return elf::ElfFile{as_bytes(image), nullptr}; }, &kSystemPaths};
      const Bytes text = clean.section(".text")->bytes;
      std::set<uint64_t> addresses;
      for (size_t at = 0; at < text.size(); at += 23) {
        addresses.insert(
            module
                .site(elf::FileOffset{static_cast<uint64_t>(text.data() - clean.image().data()) + at},
                      at % 2 == 0)
                .address);
      }
      for (const InlineChain& chain : module.name(std::vector(addresses.begin(), addresses.end()))) {
        ASSERT_FALSE(chain.empty() || chain.front().function.empty());
        named += chain.front().unnamed ? 0 : 1;
      }
    }
  }
  EXPECT_GT(named, 0U);
}

}  // namespace
}  // namespace scorch::unwind
