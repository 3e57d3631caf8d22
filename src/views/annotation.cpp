#include "scorch/views/annotation.h"

#include <algorithm>

#include "listing.h"
#include "scorch/base/text.h"
#include "scorch/profile/quality.h"
#include "scorch/profile/weight_text.h"

namespace scorch {

void write_annotation(const Selection& selection, StringId function, const AnnotateOptions& options,
                      const Screen& screen, Output& out) {
  const Profile& profile = selection.profile;
  const Event& event = profile.events[selection.event];
  FunctionCosts costs = function_costs(profile, selection.event, function);
  for (SiteCost& site : costs.lines) site.frame.module = built_into(site.frame);
  RecordedFiles files(profile, options);
  const Listing listing{profile, event, costs, options, files};

  for (const SiteCost& site : costs.addresses) {
    if (site.frame.kind == FrameKind::User) files.binary(site.frame.module);
  }
  std::optional<TextTable> table = options.assembly ? list_assembly(listing) : list_source(listing);
  if (!table) {
    std::string reasons;
    for (const std::string& note : files.notes()) reasons += '\n' + note;
    fail("cannot {} {}{}", options.assembly ? "disassemble" : "annotate",
         printable(profile.strings[function]), reasons);
  }

  out.print("function: {}\n", screen.paint(fit_name(profile.strings[function],
                                                    screen.columns - std::min<size_t>(screen.columns, 10)),
                                           Style::Bold));
  out.print("total:    {}, {} of the profile; the shares below are of this\n",
            weight_text(event, costs.whole.total),
            share_text(share_of(costs.whole.total, selection.kept.weight)));
  out.print("self:     {}, with the code inlined into it\n", weight_text(event, costs.whole.self));
  out.print("quality:  {}\n", quality_line(measure_quality(profile, selection.event)));
  for (const std::string& note : files.notes())
    write_note(note, screen.paint("warning:  ", Style::Red), "          ", out);
  out.put('\n');
  table->write(screen, out);
}

}  // namespace scorch
