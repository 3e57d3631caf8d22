#include "scorch/analysis/merge.h"

#include "output_checks.h"
#include "reader_options.h"
#include "scorch/base/text.h"
#include "scorch/profile/profile_file.h"
#include "scorch/views/report.h"

namespace scorch::cli {
namespace {

class MergeCommand final : public Command {
 public:
  void declare(Options& options) override {
    options.push_back({"FILES", &inputs_, "", "The profiles to add up, of any kind", {}, true});
    options.push_back(
        {"-o,--output", &output_, "FILE", "The profile to write; - is standard output", {}, true});
    reader_.declare_filters(options);
  }

  int run() override {
    reader_.check_inputs(inputs_);
    check_profile_output(inputs_, output_);
    Output out = Output::to_path(output_);

    ProfileMerger merger;
    bool had_samples = false;
    for (const std::string& input : inputs_) {
      const Selection selection = reader_.read_to_merge(input);
      had_samples |= selection.unfiltered[selection.event] != EventSum{};
      merger.add(selection.profile);
    }
    const Profile merged = std::move(merger).finish();
    if (had_samples && merged.samples.empty()) fail("the filters leave no samples to merge");
    write_profile(merged, out);
    out.commit();
    say(formatted("wrote {}: {}", printable(output_), event_sums_text(merged)));
    return 0;
  }

 private:
  // Events that differ are not added together, which this shows.
  static std::string event_sums_text(const Profile& profile) {
    std::string text;
    const auto sums = sum_events(profile);
    for (size_t index = 0; index < sums.size(); ++index) {
      if (sums.at(index).weight == 0) continue;
      text += (text.empty() ? "" : "; as another event, ") +
              event_weight_text(profile.events.at(index), sums.at(index).weight);
    }
    return text.empty() ? "no samples" : text;
  }

  ReaderOptions reader_;
  std::vector<std::string> inputs_;
  std::string output_;
};

const Registration<MergeCommand> merge_registration{{65, "merge", "Add profiles together into one",
                                                     "scorch merge run1.data run2.data -o both.data\nscorch "
                                                     "merge scorch.data --comm worker -o workers.data"}};

}  // namespace
}  // namespace scorch::cli
