// The tables and parsers, against what real interpreters say of themselves.
#include "python/interpreter.h"

#include <sstream>

#include "python/layouts.h"
#include "python/line_table.h"
#include "python/source_scopes.h"
#include "scorch/base/files.h"
#include "support/pythons.h"

namespace scorch::runtimes::python {
namespace {

class Interpreter : public test::EachPython {
 protected:
  // Runs a script in which `codes` are all the code objects of some large modules, with their `path`s.
  std::istringstream ask(const std::string& script) {
    box.write("ask.py", R"(
import argparse, asyncio.base_events, dis, sys, typing
def within(code):
    yield code
    for constant in code.co_consts:
        if hasattr(constant, "co_code"): yield from within(constant)
paths = [module.__file__ for module in (argparse, asyncio.base_events, typing)]
codes = [code for path in paths for code in within(compile(open(path).read(), path, "exec"))]
)" + script);
    const test::Result result = box.run(python + " ask.py");
    EXPECT_EQ(result.status, 0) << result.err;
    return std::istringstream{result.out};
  }
};

TEST_P(Interpreter, IsRecognisedFromItsFile) {
  uint32_t minor = 0, free_threaded = 0;
  ask("print(sys.version_info[1], int('t' in sys.abiflags))") >> minor >> free_threaded;
  const auto edition = find_edition(elf::ElfFile{python});
  ASSERT_TRUE(edition && edition->layout);
  EXPECT_EQ(edition->minor_version, minor);
  EXPECT_EQ(edition->free_threaded, free_threaded != 0);
  const Version& version = *version_for(minor, edition->free_threaded);
  EXPECT_EQ(edition->layout->code_size, version.layout.code_size);
  EXPECT_EQ(edition->layout->thread_id, version.layout.thread_id);
}

TEST_P(Interpreter, AgreesOnTheLineOfEachInstruction) {
  std::istringstream answers = ask(R"(
minor = sys.version_info[1]
for code in codes:
    table = code.co_linetable if minor >= 10 else code.co_lnotab
    starts = [(start, line) for start, line in dis.findlinestarts(code) if line]
    if minor >= 10: starts = [(at, line) for start, end, line in code.co_lines() if line and end > start for at in (start, end - 2)]
    print(minor, code.co_firstlineno, len(table), *table, len(starts), *(n for pair in starts for n in pair))
)");
  size_t checked = 0;
  for (int minor = 0, first_line = 0, size = 0; answers >> minor >> first_line >> size;) {
    std::string table;
    for (int byte = 0; size-- > 0 && answers >> byte;) table.push_back(static_cast<char>(byte));
    const LineTable lines(minor, first_line, as_bytes(table));
    answers >> size;
    for (int offset = 0, line = 0; size-- > 0 && answers >> offset >> line; ++checked)
      ASSERT_EQ(lines.line_at(minor == 10 ? offset / 2 : offset), line) << "at " << offset;
  }
  EXPECT_GT(checked, 3000);
}

TEST_P(Interpreter, AgreesOnQualifiedNames) {
  std::istringstream answers = ask(R"(
for code in codes:
    if hasattr(code, "co_qualname") and code.co_name.isidentifier() and not code.co_name.startswith("__annot"):
        if "<generic" not in code.co_qualname:
            print(code.co_filename, code.co_name, code.co_firstlineno, code.co_qualname)
)");
  if (answers.str().empty()) GTEST_SKIP() << "this version has no qualified names to compare with";
  std::map<std::string, SourceScopes> files;
  uint32_t line = 0;
  for (std::string path, name, qualified; answers >> path >> name >> line >> qualified;) {
    if (!files.contains(path)) files.emplace(path, read_file(path).value());
    EXPECT_EQ(files.at(path).qualified(name, line), qualified) << path << ':' << line;
  }
}

FOR_EACH_PYTHON(Interpreter);

TEST(FindEdition, FindsNoneInOtherPrograms) { EXPECT_FALSE(find_edition(elf::ElfFile{"/bin/bash"})); }

TEST(SourceScopes, IsNotMisledByStringsBracketsOrAChangedFile) {
  const SourceScopes scopes{
      "\xef\xbb\xbf"
      "class Ledger:\r\n"
      "    '''\r\nclass Wrong:\r\n'''\r\n"
      "    rates = [\r\n1,  # it's (\r\n]\r\n"
      "# a comment\r\n"
      "    @property\r\n"
      "    async def total(self):\r\n"
      "        return sum(x for x in self)\r\n"
      "def total(): pass\r\n"};
  EXPECT_EQ(scopes.qualified("total", 9), "Ledger.total");
  EXPECT_EQ(scopes.qualified("<genexpr>", 11), "Ledger.total.<locals>.<genexpr>");
  EXPECT_EQ(scopes.qualified("total", 12), "total");
  EXPECT_EQ(scopes.qualified("<module>", 1), "<module>");
  EXPECT_EQ(scopes.qualified("moved", 9), "moved");
  EXPECT_EQ(scopes.qualified("total", 5), "total");
}

}  // namespace
}  // namespace scorch::runtimes::python
