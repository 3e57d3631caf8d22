#pragma once

#include <array>
#include <optional>
#include <unordered_map>

#include "scorch/profile/builder.h"
#include "script_line.h"
#include "text_pipeline.h"

namespace scorch::importers {

// Puts the parsed lines of `perf script` text, in their order, together into samples.
class ScriptProfile {
 public:
  FrameId intern(const FrameLine& line);

  // `sampled` is the frame on the header's own line, which stands in when no frames follow.
  void add_header(const HeaderLine& header, std::optional<FrameId> sampled, uint64_t number,
                  std::string_view text);
  void add_frame(FrameId frame, uint64_t number, std::string_view text) {
    if (!open_ || sample_.is_lone_frame || leaves_.size() == kMaxStackDepth) [[unlikely]]
      return add_stray_frame(frame, number, text);
    leaves_.push_back(frame);
    after_blank_ = in_message_ = false;
  }
  void add_source(const SourceLine& source, uint64_t number, std::string_view text);
  void add_comment(std::string_view text);
  void add_blank();
  void add_message(uint64_t number, std::string_view text);
  void add_unread(uint64_t number, std::string_view text);

  Profile finish(std::vector<std::string>& warnings) &&;

 private:
  struct OpenSample {
    HeaderLine header;  // with views into the strings below
    std::string comm, event;
    std::optional<FrameId> sampled;
    uint64_t line_number = 0;
    bool is_lone_frame = false;  // it has neither a header nor callers, but its source line may follow
    std::string text;            // kept only while it may yet prove not to be a header
  };
  struct PathStep {
    FrameId frame{};
    StackId stack{};
  };

  void add_stray_frame(FrameId frame, uint64_t number, std::string_view text);
  void close_sample();
  void settle_inlined_frames();
  StackId intern_stack(ThreadId thread);
  EventId event_of(const HeaderLine& header);
  ThreadId thread_of(const HeaderLine& header);
  void name_processes();

  ProfileBuilder builder_;
  UnreadLines unread_;
  std::unordered_map<StringId, StringId> function_of_symbol_;

  OpenSample sample_;
  std::vector<FrameId> leaves_;  // leaf first
  bool open_ = false, seen_header_ = false, after_blank_ = true, in_message_ = false, all_timed_ = true;
  bool any_inlined_ = false;
  uint64_t lines_read_ = 0;

  std::array<uint64_t, Profile::kMaxEvents> event_totals_{};
  std::array<ThreadId, 256> recent_threads_{};        // by the low bits of the tid
  std::array<std::vector<PathStep>, 64> last_paths_;  // root first; threads take turns at a slot
};

}  // namespace scorch::importers
