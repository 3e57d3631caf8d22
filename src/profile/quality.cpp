#include "scorch/profile/quality.h"

#include "scorch/base/format.h"
#include "scorch/base/text.h"
#include "scorch/profile/weight_text.h"

namespace scorch {
namespace {

// `passing` starts as the samples that end at each stack, and becomes those that pass through it.
std::optional<double> named_share(const Profile& profile, std::vector<uint64_t> passing) {
  double code = 0;
  double named = 0;
  for (size_t id = passing.size() - 1; id > 0; --id) {
    const StackNode& node = profile.stacks[static_cast<StackId>(id)];
    passing[index_of(node.caller)] += passing[id];
    const Frame& frame = profile.frames[node.frame];
    if (!is_code(frame.kind)) continue;
    code += static_cast<double>(passing[id]);
    if (!frame.unnamed) named += static_cast<double>(passing[id]);
  }
  return code > 0 ? std::optional(named / code) : std::nullopt;
}

FrameKind leaf_kind(const Profile& profile, StackId stack) {
  return stack == StackId::Empty ? FrameKind::User : profile.frames[profile.stacks[stack].frame].kind;
}

}  // namespace

Quality measure_quality(const Profile& profile, std::optional<EventId> event) {
  Quality quality;
  std::vector<uint64_t> by_stack(profile.stacks.size());
  uint64_t complete = 0, inferred = 0, cut = 0;
  double sampled_ns = 0, unsampled_ns = 0;
  for (const Sample& sample : profile.samples) {
    if (event && sample.event != *event) continue;
    quality.samples += sample.count;
    by_stack[index_of(sample.stack)] += sample.count;
    if (is_complete(sample.end)) complete += sample.count;
    if (is_cut(sample.end)) cut += sample.count;
    if (sample.end == StackEnd::Inferred) inferred += sample.count;
    if (profile.events[sample.event].unit != Unit::Nanoseconds) continue;
    if (sample.count > 0) {
      sampled_ns += static_cast<double>(sample.weight);
    } else if (leaf_kind(profile, sample.stack) == FrameKind::Unsampled) {
      unsampled_ns += static_cast<double>(sample.weight);
    }
  }

  const auto share = [&](uint64_t part) {
    return static_cast<double>(part) / static_cast<double>(quality.samples);
  };
  if (complete + cut > 0) {
    quality.inferred_stacks = share(inferred);
    quality.cut_stacks = share(cut);
    quality.complete_stacks = share(complete);
    quality.unverified_stacks = share(quality.samples - complete - cut);
  }
  quality.named_frames = named_share(profile, std::move(by_stack));
  // Only recordings say which machine they ran on; text keeps no count of what was lost.
  if (profile.info.lost_records > 0 || profile.info.arch != Arch::Other) {
    quality.lost_records = profile.info.lost_records;
  }
  if (unsampled_ns > 0) quality.unsampled = unsampled_ns / (sampled_ns + unsampled_ns);
  return quality;
}

std::string quality_line(const Quality& quality) {
  const auto counted = [](uint64_t count, std::string_view noun) {
    return formatted("{} {}{}", grouped_digits(count), noun, count == 1 ? "" : "s");
  };
  std::string line = counted(quality.samples, "sample");
  if (quality.complete_stacks == 0 && quality.unverified_stacks > 0) {
    line += formatted(", {} cut stacks, the rest not known to be complete",
                      share_text(quality.cut_stacks.value_or(0)));
  } else if (quality.complete_stacks) {
    line += formatted(", {} complete stacks", share_text(*quality.complete_stacks));
    if (quality.inferred_stacks > 0)
      line += formatted(" ({} inferred)", share_text(*quality.inferred_stacks));
    if (quality.unverified_stacks > 0) {
      line += formatted(", {} not known to be complete", share_text(*quality.unverified_stacks));
    }
  } else if (quality.samples > 0) {
    line += ", stack completeness not known";
  }
  if (quality.named_frames) line += formatted(", {} named frames", share_text(*quality.named_frames));
  if (quality.lost_records) line += ", " + counted(*quality.lost_records, "lost record");
  if (quality.unsampled > 0) line += formatted(", {} unsampled", share_text(quality.unsampled));
  return line;
}

}  // namespace scorch
