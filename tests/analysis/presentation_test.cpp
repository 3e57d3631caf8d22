#include "scorch/analysis/presentation.h"

#include <gmock/gmock.h>

#include "scorch/analysis/hot_table.h"
#include "scorch/analysis/names.h"
#include "support/error_of.h"
#include "test_profile.h"

namespace scorch::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Each stack weighs 1. A frame is "NAME|MODULE|DEFINING FILE", or starts with a letter for its kind and a
// colon: j for JIT, p for Python, r for a runtime's own.
Profile profile_of(const std::vector<std::vector<std::string>>& stacks) {
  ProfileBuilder builder;
  builder.profile().events.add({.name = "cycles"});
  for (const auto& words : stacks) {
    StackId stack{};
    for (std::string_view word : words) {
      const char mark = word[1] == ':' ? word[0] : ' ';
      auto parts = split(word.substr(mark == ' ' ? 0 : 2), '|');
      parts.resize(3);
      stack = builder.intern(
          stack, builder.intern(Frame{.function = builder.intern(parts[0]),
                                      .module = builder.intern(Module{.path = builder.intern(parts[1])}),
                                      .kind = mark == 'j'   ? FrameKind::Jit
                                              : mark == 'p' ? FrameKind::Python
                                                            : FrameKind::User,
                                      .defined_in = builder.intern(parts[2]),
                                      .runtime = mark == 'r'}));
    }
    builder.profile().samples.push_back({.weight = 1, .thread = builder.intern(Thread{}), .stack = stack});
  }
  return std::move(builder).finish();
}

std::vector<std::string> paths_of(const Profile& profile) {
  std::vector<std::string> paths;
  for (const auto& [path, weight] : folded(profile)) paths.insert(paths.end(), weight, path);
  return paths;
}

std::vector<std::string> shown(const std::vector<std::vector<std::string>>& stacks,
                               const Filter& filter = {}) {
  return paths_of(apply_filter(profile_of(stacks), filter).profile);
}

TEST(Presentation, NamesFromPerfMapsLoseWhatDiffersBetweenRuns) {
  const std::pair<std::string, std::string> cases[] = {
      {"JS:*total /srv/shop.js:12:5", "total (shop.js)"},
      {"JS:+'total file:///srv/shop.mjs:12:5", "total (shop.mjs)"},
      {"LazyCompile:~get size /my dir/shop.js:12", "get size (shop.js)"},
      {"JS:~ /srv/shop.js:1:1", "(anonymous) (shop.js)"},
      {"JS:^readFileSync node:fs:441:22", "readFileSync (node:fs)"},
      {"py::Ledger.total:/srv/shop.py", "Ledger.total (shop.py)"},
      {"total (srv/shop.py:12)", "total (shop.py)"},
      {"long com.shop.Ledger.total(int, java.lang.String)", "com.shop.Ledger.total"},
      {"void com.shop.Ledger$$Lambda$14/0x0000000800c03000.run()", "com.shop.Ledger$$Lambda.run"},
      {"Lcom/shop/Ledger;::total", "com.shop.Ledger.total"},
      {"com/shop/Ledger:.total", "com.shop.Ledger.total"},
      {"com/shop/Ledger.total", "com.shop.Ledger.total"}};
  for (const auto& [name, expected] : cases) EXPECT_THAT(shown({{"j:" + name}}), ElementsAre(expected));
  for (const std::string name :
       {"I2C/C2I adapters", "RegExp:a/b.c", "Builtin:ArrayMap", "JS::Evaluate(int)", "py::object::get()",
        "llvm::jit(int)", "Interpreter", "void [App] A.B::c()[Tier1]"})
    EXPECT_THAT(shown({{"j:" + name}}), ElementsAre(name));
  EXPECT_THAT(shown({{"net/http.Serve"}}), ElementsAre("net/http.Serve"));
}

TEST(Presentation, OnlyOverloadsKeepTheirParameters) {
  EXPECT_THAT(shown({{"j:int a.B.f(int)"}, {"j:int a.B.f(long)"}, {"j:int a.B.g(int)"}}),
              ElementsAre("a.B.f(int)", "a.B.f(long)", "a.B.g"));
}

TEST(Presentation, NamesakesGainWhatTellsThemApart) {
  EXPECT_THAT(shown({{"f|/app|/s/a.c"}, {"f|/app|/s/b.c"}, {"g|/app|/s/x/u.c"}, {"g|/app|/s/y/u.c"}}),
              ElementsAre("f (a.c)", "f (b.c)", "g (x/u.c)", "g (y/u.c)"));
  EXPECT_THAT(shown({{"p:f (u.py)||/s/x/u.py"}, {"p:f (u.py)||/s/y/u.py"}}),
              ElementsAre("f (x/u.py)", "f (y/u.py)"));
  EXPECT_THAT(shown({{"main|/app", "run|/p/a.so"}, {"main|/app", "run|/p/b.so.2"}}),
              ElementsAre("main;run (a.so)", "main;run (b.so)"));
}

TEST(Presentation, OneFunctionIsNotSplitByHowItsFileIsSpelt) {
  EXPECT_THAT(shown({{"f|/app|/s/inc/a.h"}, {"f|/app|/s/src/../inc/a.h"}, {"f|/app|../inc/a.h"}, {"f|/app"}}),
              ElementsAre("f", "f", "f", "f"));
}

TEST(Presentation, ATableHasARowForEachModuleOfANativeFunction) {
  const Profile profile = as_shown(
      profile_of({{"a|/app", "f|/x/p.so"}, {"b|/app", "f|/y/p.so"}, {"j:g|/1.map"}, {"j:g|/2.map"}}));
  const auto rows = hot_rows(profile, {}, Grouping::Function);
  EXPECT_EQ(formatted("{} {}, {} {}, {} {}", rows[0].name, rows[0].self, rows[1].name, rows[1].module_name,
                      rows[2].name, rows[2].module_name),
            "g 2, f x/p.so, f y/p.so");
}

TEST(Presentation, ComparedProfilesAgreeOnNamesThatOnlyOneNeedsToTellApart) {
  Profile before = profile_of({{"f|/old|/1/a.c"}, {"f|/old|/1/b.c"}}),
          after = profile_of({{"f|/new|/2/a.c"}});
  settle_names(before, after);
  EXPECT_THAT(paths_of(before), ElementsAre("f (a.c)", "f (b.c)"));
  EXPECT_THAT(paths_of(after), ElementsAre("f (a.c)"));
}

TEST(Presentation, ARuntimesMachineryIsItsCallersOwnTime) {
  const std::vector<std::vector<std::string>> stacks = {{"r:Py_Main", "p:run", "r:eval", "p:f", "r:add"},
                                                        {"r:Py_Main", "p:run", "r:call", "zlib"}};
  EXPECT_THAT(shown(stacks), ElementsAre("Py_Main;run;f", "Py_Main;run;zlib"));
  const auto all = ElementsAre("Py_Main;run;call;zlib", "Py_Main;run;eval;f;add");
  EXPECT_THAT(shown(stacks, {.runtime_frames = true}), all);
  EXPECT_THAT(shown(stacks, {.as_stored = true}), all);
  EXPECT_THAT(error_of([&] { find_function(as_shown(profile_of(stacks)), "add"); }),
              HasSubstr("--runtime-frames"));
}

TEST(Presentation, AnAllocationCanBeChargedToTheProgram) {
  Profile profile = profile_of({{"main|/app", "load|/app", "std::vector<int>::reserve(unsigned long)|/app"},
                                {"main|/app", "strdup|/lib/libc.so.6"},
                                {"_dl_init|/lib/ld-linux.so.2"}});
  end_stacks_in_the_program(profile);
  EXPECT_THAT(paths_of(profile), ElementsAre("_dl_init", "main", "main;load"));
}

TEST(Presentation, AFunctionIsFoundWithoutItsFileOrClass) {
  const Profile profile =
      as_shown(profile_of({{"p:Ledger.total (shop.py)", "j:com.shop.Bank$Vault.open", "j:sum (shop.js)"},
                           {"f(int)|/app|/a.c"},
                           {"f(int)|/app|/b.c"}}));
  const auto found = [&](const char* typed) { return profile.strings[find_function(profile, typed)]; };
  for (const char* typed : {"total", "Ledger.total", "total (shop.py)"})
    EXPECT_EQ(found(typed), "Ledger.total (shop.py)");
  for (const char* typed : {"open", "Vault.open", "Bank$Vault.open"})
    EXPECT_EQ(found(typed), "com.shop.Bank$Vault.open");
  EXPECT_EQ(found("sum"), "sum (shop.js)");
  EXPECT_EQ(found("f (b.c)"), "f(int) (b.c)");
  EXPECT_THAT(error_of([&] { found("f"); }), HasSubstr("name one of:\nf(int) (a.c)\nf(int) (b.c)"));
  EXPECT_THAT(error_of([&] { found("totl"); }), HasSubstr("did you mean:\nLedger.total"));
  EXPECT_EQ(apply_filter(profile, {.focus = {"^sum$"}}).kept.weight, 1);
  EXPECT_EQ(apply_filter(profile, {.focus = {"f(int) (a.c)"}}).kept.weight, 1);
}

}  // namespace
}  // namespace scorch::test
