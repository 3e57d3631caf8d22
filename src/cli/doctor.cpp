#include "command.h"
#include "scorch/base/output.h"
#include "scorch/base/text.h"
#include "scorch/recorder/checkup.h"
#include "scorch/views/screen.h"

namespace scorch::cli {
namespace {

std::string verdict_label(recorder::Finding::Verdict verdict, const Screen& screen) {
  using Verdict = recorder::Finding::Verdict;
  if (verdict == Verdict::Works) return "ok     ";
  return verdict == Verdict::Limited ? screen.paint("limited", Style::Yellow)
                                     : screen.paint("no     ", Style::Red);
}

class Doctor final : public Command {
 public:
  void declare(Options&) override {}

  int run() override {
    const recorder::Checkup checkup = recorder::run_checkup();
    const Screen screen = Screen::of(STDOUT_FILENO);
    Output out = Output::to_path("-");
    for (const recorder::Finding& finding : checkup.findings) {
      const auto lines = split(finding.text, '\n');
      out.print("{}  {:<18} {}\n", verdict_label(finding.verdict, screen), finding.topic, lines.front());
      for (size_t line = 1; line < lines.size(); ++line) out.print("{:28}fix: {}\n", "", lines[line]);
    }
    out.write(checkup.has_bpf           ? "\nscorch record works here, with BPF.\n"
              : checkup.has_perf_events ? "\nscorch record works here, with perf events.\n"
              : checkup.has_ptrace
                  ? "\nscorch record works here for a command, with ptrace; -p, -t and -a do not.\n"
                  : "\nscorch record cannot work here until perf events or ptrace are allowed.\n");
    out.commit();
    return checkup.has_perf_events || checkup.has_ptrace ? 0 : 1;
  }
};

const Registration<Doctor> kDoctor{
    {95, "doctor", "Show what can be measured here, and how to allow the rest", "scorch doctor"}};

}  // namespace
}  // namespace scorch::cli
