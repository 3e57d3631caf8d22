#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "output_checks.h"
#include "page_options.h"
#include "scorch/base/clock.h"
#include "scorch/base/environment.h"
#include "scorch/base/folder.h"
#include "scorch/base/paths.h"
#include "scorch/base/text.h"
#include "scorch/base/unique_fd.h"

namespace scorch::cli {
namespace {

constexpr char kFolderPrefix[] = "scorch-view-", kPageName[] = "profile.html";
// Nothing tells when a browser has done with a page, and it reads the file again at each reload.
constexpr uint64_t kPageLifeNs = kNsPerSecond * 24 * 3600;

// Only this user's, and never through a link, since anyone can make such a name in /tmp.
void remove_old_pages() {
  const std::string parent = temporary_folder() + '/';
  for (const std::string& name : folder_entries(parent)) {
    if (!name.starts_with(kFolderPrefix)) continue;
    const std::string path = parent + name;
    const UniqueFd folder{::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)};
    struct stat status {};
    if (!folder || ::fstat(folder.get(), &status) != 0 || status.st_uid != ::geteuid() ||
        to_ns(status.st_mtim) + kPageLifeNs > now_ns(CLOCK_REALTIME))
      continue;
    ::unlinkat(folder.get(), kPageName, 0);
    ::rmdir(path.c_str());
  }
}

std::string make_private_folder() {
  std::string folder = std::filesystem::absolute(temporary_folder()) / formatted("{}XXXXXX", kFolderPrefix);
  if (::mkdtemp(folder.data()) == nullptr) {
    fail(
        "cannot make a folder for the page: {}\nset TMPDIR to a folder that you can write to, or name a file "
        "with -o",
        errno_text(errno));
  }
  return folder;
}

// The browser outlives this program, and must not hold its terminal or pipes.
void open_in_browser(std::string path) {
  std::string program = environment_value("BROWSER");
  program = program.empty() ? "xdg-open" : program.substr(0, program.find(':'));
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    ::posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  char* const words[] = {program.data(), path.data(), nullptr};
  const int error = ::posix_spawnp(nullptr, words[0], &actions, &attributes, words, environ);
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    say(formatted("cannot run {}: {}\nopen the page yourself, or set BROWSER to your browser's program",
                  printable(program), errno_text(error)));
  }
}

class ViewCommand final : public Command {
 public:
  void declare(Options& options) override {
    options.push_back({"-o,--output", &output_, "FILE",
                       "Write the page there, to share it, and open no browser; - is standard output"});
    options.push_back(
        {"--title", &page_.explorer.title, "TEXT", "The title, in place of the recorded command"});
    page_.declare(options);
    reader_.declare(options);
  }

  int run() override {
    output_ ? write_to_share(*output_) : show();
    return 0;
  }

 private:
  void write_to_share(const std::string& path) {
    check_export_output({reader_.input()}, path);
    if (std::filesystem::path(path).has_extension() && !names_a_page(path)) {
      throw UsageError(
          formatted("the explorer is a web page, and {} would not open\nend the name in .html", path));
    }
    page_.read_and_write(reader_, path);
    if (path != "-") say(formatted("wrote {}{}", path, page_.with_source ? ", with source code" : ""));
  }

  void show() {
    remove_old_pages();
    const std::string folder = make_private_folder(), path = folder + '/' + kPageName;
    page_.with_source = true;
    try {
      // The page stays private if it is moved out of its folder, and the browser gets the user's own mask.
      const mode_t mask = ::umask(077);
      page_.read_and_write(reader_, path);
      ::umask(mask);
    } catch (...) {
      ::rmdir(folder.c_str());
      throw;
    }
    Output out = Output::to_path("-");
    out.print("{}\n", path);
    out.commit();
    if (environment_value("DISPLAY").empty() && environment_value("WAYLAND_DISPLAY").empty()) {
      return say(
          "there is no display; open that file in a browser, or write one to share with: -o FILE.html");
    }
    open_in_browser(path);
  }

  ReaderOptions reader_;
  PageOptions page_;
  std::optional<std::string> output_;
};

const Registration<ViewCommand> view_registration{
    {15, "view", "Explore a profile in the browser: timeline, flame graph, functions and source",
     "scorch view\nscorch view -i perf.data\nscorch view -o profile.html --with-source"}};

}  // namespace
}  // namespace scorch::cli
