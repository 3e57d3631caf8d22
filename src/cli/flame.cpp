#include "output_checks.h"
#include "page_options.h"
#include "scorch/exporters/flame_graph.h"
#include "scorch/profile/quality.h"

namespace scorch::cli {
namespace {

class FlameCommand : public Command {
 public:
  void declare(Options& options) override {
    options.push_back({"-o,--output", &output_, "FILE",
                       "The SVG to write, or with .html the explorer; - is standard output"});
    options.push_back({"--title", &flame_.title, "TEXT", "The title, in place of the recorded command"});
    options.push_back({"--icicle", &flame_.icicle, "", "Put the root at the top"});
    options.push_back({"--reverse,--reversed", &flame_.reversed, "",
                       "Merge stacks from their leaves, to see who calls each hot function"});
    options.push_back({"--chart,--flamechart", &flame_.chart, "",
                       "Draw a flame chart: each thread's samples in time order"});
    options.push_back({"--width", &flame_.width, "PIXELS",
                       "The width as an image; opened in a browser, it fills the window"});
    page_.declare(options);
    reader_.declare(options);
  }

  int run() override {
    if (flame_.width < 400 || flame_.width > 20'000) throw UsageError("--width must be from 400 to 20000");
    if (flame_.chart && flame_.reversed) throw UsageError("--chart and --reverse cannot be combined");
    check_picture_output({reader_.input()}, output_);
    if (names_a_page(output_)) return write_page();
    page_.refuse_source();
    const Selection selection = reader_.read();
    Output out = Output::to_path(output_);
    const Quality quality = write_flame_graph(selection.profile, selection.event, flame_, out);
    out.commit();
    if (output_ != "-") say(formatted("wrote {}: {}", output_, quality_line(quality)));
    return 0;
  }

 private:
  int write_page() {
    page_.explorer.title = flame_.title;
    if (flame_.icicle) page_.explorer.start["icicle"] = "yes";
    if (flame_.reversed) page_.explorer.start["inverted"] = "yes";
    if (flame_.chart) page_.explorer.start["view"] = "chart";
    page_.read_and_write(reader_, output_);
    say("wrote " + output_);
    return 0;
  }

  ReaderOptions reader_;
  PageOptions page_;
  FlameOptions flame_;
  std::string output_ = "flame.svg";
};

const Registration<FlameCommand> kFlame({20, "flame", "Draw a flame graph, as one interactive SVG",
                                         "scorch flame -o flame.svg\n"
                                         "scorch flame --reverse --icicle --focus malloc\n"
                                         "scorch flame -i perf.data --chart"});

}  // namespace
}  // namespace scorch::cli
