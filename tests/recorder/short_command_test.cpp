#include "short_command.h"

#include <gtest/gtest.h>

#include <algorithm>

namespace scorch::recorder {
namespace {

// Words are parted by '|', and any with a dot is a file.
std::string shortened(std::string line) {
  std::ranges::replace(line, '|', '\0');
  return shorten_command(line,
                         [](std::string_view path) {
                           return path.find('.') != std::string_view::npos &&
                                  path.find('=') == std::string_view::npos;
                         })
      .text;
}

TEST(ShortCommand, KeepsTheProgramAndItsInputFiles) {
  EXPECT_EQ(
      shortened(
          "/usr/lib/cc1plus|-quiet|-MD|p.d|-MT|p.o|-DKEY=1|src/parser.cpp|-dumpbase|parser.cpp|-o|p.s|"),
      "cc1plus parser.cpp");
  EXPECT_EQ(shortened("gcc|-MD|main.c|"), "gcc main.c");
  EXPECT_EQ(shortened("mysql|-p|hunter2|shop|"), "mysql");
  EXPECT_EQ(shortened("ld|a.o|b.o|c.o|d.o|"), "ld a.o b.o c.o ...");
  EXPECT_EQ(shortened("/opt/my app/run.sh|x|"), "run.sh");
  EXPECT_EQ(shortened(""), "");
}

TEST(ShortCommand, KeepsATitleButNotTheArgumentsInIt) {
  EXPECT_EQ(shortened("postgres: checkpointer ||||"), "postgres: checkpointer");
  EXPECT_EQ(shortened("nginx: master process /usr/sbin/nginx -g secret"), "nginx: master process");
  EXPECT_EQ(shortened("worker 3 --token abc"), "worker 3");
  EXPECT_EQ(shortened("/opt/browser --key=abc hunter2|"), "browser");
  EXPECT_EQ(shortened("red \x1b[31m"), "red \\x1b[31m");
}

TEST(ShortCommand, KeepsThePartOfATitleThatLasts) {
  EXPECT_EQ(lasting_title("postgres: ann shop idle", "postgres: ann shop UPDATE waiting"),
            "postgres: ann shop");
  EXPECT_EQ(lasting_title("server: starting", "server: worker"), "server: worker");
}

}  // namespace
}  // namespace scorch::recorder
