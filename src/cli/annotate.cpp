#include <unistd.h>

#include "reader_options.h"
#include "scorch/analysis/names.h"
#include "scorch/unwind/module.h"
#include "scorch/views/annotation.h"

namespace scorch::cli {
namespace {

LineFinder line_finder(const elf::ElfFile& binary, const std::string& path, const elf::SearchPaths& search) {
  const auto module = std::make_shared<unwind::Module>(
      path, [binary] { return binary; }, &search);
  return [module](const std::vector<uint64_t>& addresses) {
    std::vector<SourceLine> lines;
    for (const unwind::InlineChain& chain : module->name(addresses)) {
      lines.push_back(chain.empty() ? SourceLine{}
                                    : SourceLine{std::string(chain.back().file), chain.back().line});
    }
    return lines;
  };
}

class AnnotateCommand final : public Command {
 public:
  void declare(Options& options) override {
    options.insert(
        options.end(),
        {
            {"FUNCTION",
             &function_,
             "",
             "Its parameters, template arguments and scopes may be left out",
             {},
             true},
            {"--asm", &options_.assembly, "", "Show the instructions, with their source lines between them"},
            {"--all", &options_.whole, "", "Also show long stretches that have no samples"},
            {"--source", &options_.source_folders, "DIR", "Look for source files in this folder first"},
        });
    reader_.declare(options);
  }

  int run() override {
    if (!reader_.symfs().empty())
      options_.search.roots.insert(options_.search.roots.begin(), reader_.symfs());
    options_.search.debuginfod = reader_.debuginfod();
    options_.open_lines = [this](const elf::ElfFile& binary, const std::string& path) {
      return line_finder(binary, path, options_.search);
    };

    const Selection selection = reader_.read();
    Output out = Output::to_path("-");
    write_annotation(selection, find_function(selection.profile, function_), options_,
                     Screen::of(STDOUT_FILENO), out);
    out.commit();
    return 0;
  }

 private:
  ReaderOptions reader_;
  AnnotateOptions options_;
  std::string function_;
};

const Registration<AnnotateCommand> annotate_registration{
    {40, "annotate", "Show a function's source or instructions, with the time at each",
     "scorch annotate parse_line\nscorch annotate Table::find --asm\nscorch annotate parse_line --source "
     "~/src/app"}};

}  // namespace
}  // namespace scorch::cli
