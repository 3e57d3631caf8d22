#include <gmock/gmock.h>

#include "support/run.h"

// How the explorer is written and opened. tests/js checks what it shows.
namespace scorch::test {
namespace {

using testing::HasSubstr;

class Page : public testing::Test {
 protected:
  void SetUp() override {
    box.write("a.folded", "main;parse 6\nmain;print 2\n");
    box.write("browser", "#!/bin/sh\necho \"$1\" > opened\n");
  }

  Result run(const std::string& commands) const {
    return box.run(
        "unset DISPLAY WAYLAND_DISPLAY; chmod +x browser; mkdir -p tmp; export TMPDIR=tmp "
        "BROWSER=./browser; " +
        commands);
  }

  Sandbox box;
};

TEST_F(Page, IsPrivateAndOnlyNamedWithoutADisplay) {
  const Result result =
      run(R"sh(umask 0; page=$(scorch view -i a.folded) && stat -c %a "$page" "$(dirname "$page")")sh");
  EXPECT_EQ(result.out, "600\n700\n");
  EXPECT_THAT(result.err, HasSubstr("there is no display"));
  EXPECT_FALSE(box.exists("opened"));
}

TEST_F(Page, OpensInTheBrowser) {
  // Reading the pipe waits for the browser.
  const Result result = run(
      R"sh(mkfifo opened; page=$(DISPLAY=:99 scorch view -i a.folded) && [ "$(timeout 60 cat opened)" = "$page" ])sh");
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_THAT(run("DISPLAY=:99 BROWSER=./none scorch view -i a.folded").err, HasSubstr("cannot run ./none"));
}

TEST_F(Page, GoesAfterADayAndTakesNothingElse) {
  const Result result = run(R"sh(mkdir mine tmp/scorch-view-{old,recent,used}
    touch {mine,tmp/scorch-view-{old,recent,used}}/profile.html tmp/scorch-view-used/notes
    ln -s ../mine tmp/scorch-view-link
    touch -h -d '25 hours ago' mine tmp/scorch-view-{old,used,link}
    touch -d '23 hours ago' tmp/scorch-view-recent
    page=$(scorch view -i a.folded) && rm -r "$(dirname "$page")" && find mine tmp -mindepth 1 | LC_ALL=C sort)sh");
  EXPECT_EQ(result.out,
            "mine/profile.html\ntmp/scorch-view-link\ntmp/scorch-view-recent\n"
            "tmp/scorch-view-recent/profile.html\ntmp/scorch-view-used\ntmp/scorch-view-used/notes\n")
      << result.err;
}

TEST_F(Page, LeavesNothingAfterBadInput) {
  const Result result =
      run("scorch view -i missing.data; scorch view -i a.folded --focus nothing -o a.html; ls tmp *.html");
  EXPECT_EQ(result.out, "tmp:\n");
  EXPECT_THAT(run("scorch view -i a.folded -o a.svg").err, HasSubstr("end the name in .html"));
}

TEST_F(Page, IsTheOnlyOutputThatTakesSource) {
  for (const std::string command :
       {"flame -i a.folded -o a.svg", "diff a.folded a.folded -o a.svg", "diff a.folded a.folded"}) {
    const Result result = run("scorch " + command + " --with-source");
    EXPECT_EQ(result.status, 2) << command;
    EXPECT_THAT(result.err, HasSubstr("ends in .html")) << command;
  }
  EXPECT_FALSE(box.exists("a.svg"));
  EXPECT_EQ(run("scorch diff a.folded a.folded -o a.html --with-source").status, 0);
}

TEST_F(Page, ComesFromAnyNameInHtml) {
  const Result result =
      run("scorch flame -i a.folded -o f.HTML && scorch diff a.folded a.folded -o d.html >/dev/null && "
          "scorch record --flame r.html -- true && scorch view -i - -o - <a.folded >v && head -qn1 f.HTML "
          "d.html r.html v | uniq -c");
  EXPECT_THAT(result.out, HasSubstr(" 4 <!doctype html>")) << result.err;
}

}  // namespace
}  // namespace scorch::test
