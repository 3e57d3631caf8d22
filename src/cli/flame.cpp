#include "output_checks.h"
#include "reader_options.h"
#include "scorch/exporters/flame_graph.h"
#include "scorch/profile/quality.h"

namespace scorch::cli {
namespace {

class FlameCommand : public Command {
 public:
  void declare(Options& options) override {
    options.push_back({"-o,--output", &output_, "FILE", "The SVG to write; - is standard output"});
    options.push_back({"--title", &flame_.title, "TEXT", "The title, in place of the recorded command"});
    options.push_back({"--icicle", &flame_.icicle, "", "Put the root at the top"});
    options.push_back({"--reverse,--reversed", &flame_.reversed, "",
                       "Merge stacks from their leaves, to see who calls each hot function"});
    options.push_back({"--chart,--flamechart", &flame_.chart, "",
                       "Draw a flame chart: each thread's samples in time order"});
    options.push_back({"--width", &flame_.width, "PIXELS",
                       "The width as an image; opened in a browser, it fills the window"});
    reader_.declare(options);
  }

  int run() override {
    if (flame_.width < 400 || flame_.width > 20'000) throw UsageError("--width must be from 400 to 20000");
    if (flame_.chart && flame_.reversed) throw UsageError("--chart and --reverse cannot be combined");
    check_picture_output({reader_.input()}, output_);
    const Selection selection = reader_.read();
    Output out = Output::to_path(output_);
    const Quality quality = write_flame_graph(selection.profile, selection.event, flame_, out);
    out.commit();
    if (output_ != "-") say(formatted("wrote {}: {}", output_, quality_line(quality)));
    return 0;
  }

 private:
  ReaderOptions reader_;
  FlameOptions flame_;
  std::string output_ = "flame.svg";
};

const Registration<FlameCommand> kFlame({20, "flame", "Draw a flame graph, as one interactive SVG",
                                         "scorch flame -o flame.svg\n"
                                         "scorch flame --reverse --icicle --focus malloc\n"
                                         "scorch flame -i perf.data --chart"});

}  // namespace
}  // namespace scorch::cli
