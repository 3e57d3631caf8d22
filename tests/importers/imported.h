#pragma once

#include <gmock/gmock.h>

#include "scorch/base/format.h"
#include "scorch/importers/text.h"
#include "scorch/profile/weight_text.h"

namespace scorch::importers {

using Lines = std::vector<std::string>;

struct Imported {
  explicit Imported(std::string_view text) : kind(text_kind(text)) {
    MemorySource source(as_bytes(text));
    const auto read = kind == TextKind::PerfScript  ? read_perf_script
                      : kind == TextKind::StackDump ? read_stack_dump
                                                    : read_folded;
    profile = read(source, warnings);
  }

  explicit Imported(Profile other) : profile(std::move(other)) {}

  std::string frame_text(const Frame& frame) const {
    std::string text(profile.strings[frame.function]);
    if (frame.module != ModuleId::None)
      text += formatted("@{}", profile.strings[profile.modules[frame.module].path]);
    if (frame.line != 0) text += formatted("@{}:{}", profile.strings[frame.file], frame.line);
    if (frame.kind == FrameKind::Kernel || frame.kind == FrameKind::Jit)
      text += frame.kind == FrameKind::Jit ? "/j" : "/k";
    return frame.inlined ? text + "/i" : text;
  }

  // "root;leaf WEIGHT" for each sample.
  Lines stacks() const {
    Lines lines;
    for (const Sample& sample : profile.samples) {
      std::string text;
      for (StackId id = sample.stack; id != StackId::Empty; id = profile.stacks[id].caller)
        text.insert(0,
                    frame_text(profile.frames[profile.stacks[id].frame]) + (id == sample.stack ? "" : ";"));
      lines.push_back(text + " " + weight_number(profile.events[sample.event], sample.weight));
    }
    return lines;
  }

  // "comm|pid/tid|cpu|event|weight" of the first sample.
  std::string header() const {
    const Sample& sample = profile.samples.at(0);
    const Thread& thread = profile.threads[sample.thread];
    return formatted("{}|{}/{}|{}|{}|{}", profile.strings[thread.name], thread.pid, thread.tid,
                     static_cast<int16_t>(sample.cpu), profile.events[sample.event].name, sample.weight);
  }

  TextKind kind = TextKind::Unknown;
  Lines warnings;
  Profile profile;
};

inline std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (size_t at = 0; (at = text.find(from, at)) != text.npos; at += to.size())
    text.replace(at, from.size(), to);
  return text;
}

inline void expect_same_however_saved(const std::string& text) {
  const Profile clean = Imported(text).profile;
  for (const std::string& saved :
       {replaced(text, "\n", "\r\n"), replaced(text, "\n", "\r"), replaced(text, " ", "\xC2\xA0"),
        replaced(text, "\n", "\n\n"), replaced(text, "\n", " \t\n"), replaced(text, "\t", "        "),
        "\xEF\xBB\xBF" + text, "My profile\n" + text, "Load test, March 2024\n\n" + text,
        text.substr(0, text.size() - 1), std::string(text).insert(3, 1, '\0'),
        std::string(text).insert(text.size() - 2, 1, '\0'), text + std::string(512, '\0')})
    EXPECT_TRUE(Imported(saved).profile == clean) << saved;
}

}  // namespace scorch::importers
