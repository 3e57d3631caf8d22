#include <cstring>
#include <deque>

#include "scorch/importers/text.h"
#include "script_profile.h"
#include "text_index.h"

namespace scorch::importers {
namespace {

// Nearly every line is a frame that has been seen before, and most come after the same line as they did then.
class ScriptParser final : public ChunkParser {
 public:
  explicit ScriptParser(ScriptProfile& profile) : profile_(profile) {}

  size_t parse(std::string_view text) override {
    lines_.clear();
    headers_.clear();
    texts_.clear();
    rewritten_.clear();
    frames_.clear();
    for (index_ = 0; !text.empty(); ++index_) {
      const std::string_view line = take_line(text);
      if (interrupted_.empty())
        classify(line);
      else
        resume(line);
      if (interrupted_.empty() && ends_in_frames()) take_usual_callers(text);
    }
    if (!interrupted_.empty()) classify(std::exchange(interrupted_, {}));
    return index_;
  }

  void commit(uint64_t first_line) override {
    const uint32_t* frame = frames_.data();
    for (const Line& line : lines_) {
      const uint64_t number = first_line + line.index;
      switch (line.kind) {
        case Kind::Frames:
          for (uint32_t i = 0; i < line.item; ++i, ++frame)
            profile_.add_frame(frame_id(*frame), number + i, frame_lines_[*frame].text);
          break;
        case Kind::Header: {
          const Header& header = headers_[line.item];
          profile_.add_header(header.fields,
                              header.sampled ? std::optional(frame_id(*header.sampled)) : std::nullopt,
                              number, header.text);
          break;
        }
        case Kind::Source:
          profile_.add_source(sources_[line.item].fields, number, sources_[line.item].text);
          break;
        case Kind::Blank:
          profile_.add_blank();
          break;
        case Kind::Comment:
          profile_.add_comment(texts_[line.item]);
          break;
        case Kind::Message:
          profile_.add_message(number, texts_[line.item]);
          break;
        case Kind::Unread:
          profile_.add_unread(number, texts_[line.item]);
          break;
      }
    }
  }

 private:
  enum class Kind : uint8_t { Frames, Header, Source, Blank, Comment, Message, Unread };
  struct Line {
    Kind kind;
    uint32_t index;
    uint32_t item;  // in the table for its kind; for frames, how many lines they take
  };
  struct UsualCaller {
    const char* text = "";
    uint32_t size = 0;
    uint32_t frame = TextIndex::kAbsent;
  };
  struct Header {
    HeaderLine fields;
    std::optional<uint32_t> sampled;
    std::string_view text;
  };
  template <class Fields>
  struct Parsed {
    Fields fields;
    std::string_view text;
  };

  FrameId frame_id(uint32_t item) {
    std::optional<FrameId>& id = frame_ids_[item];
    if (!id) id = profile_.intern(frame_lines_[item].fields);
    return *id;
  }

  void add(Kind kind, size_t item) {
    // Field by field: a whole copy would wait for these narrow stores.
    Line& line = lines_.emplace_back();
    line.kind = kind;
    line.index = index_;
    line.item = static_cast<uint32_t>(item);
  }
  void add_text(Kind kind, std::string_view text) {
    add(kind, texts_.size());
    texts_.push_back(text);
  }

  bool ends_in_frames() const { return !lines_.empty() && lines_.back().kind == Kind::Frames; }

  void add_frame(uint32_t frame) {
    if (ends_in_frames() && lines_.back().index + lines_.back().item == index_) {
      const std::string_view text = frame_lines_[frame].text;
      if (is_blank(text.front()))
        usual_callers_[frames_.back()] = {text.data(), static_cast<uint32_t>(text.size()), frame};
      ++lines_.back().item;
    } else {
      add(Kind::Frames, 1);
    }
    frames_.push_back(frame);
  }

  // One comparison takes the place of finding a line's end, hashing it and looking it up.
  void take_usual_callers(std::string_view& text) {
    if (lines_.back().index + lines_.back().item != index_ + 1) return;
    const size_t before = frames_.size();
    for (UsualCaller next = usual_callers_[frames_.back()];
         next.size != 0 && next.size < text.size() && text[next.size] == '\n' &&
         std::memcmp(text.data(), next.text, next.size) == 0;
         next = usual_callers_[next.frame]) {
      frames_.push_back(next.frame);
      text.remove_prefix(next.size + 1);
    }
    const auto taken = static_cast<uint32_t>(frames_.size() - before);
    lines_.back().item += taken;
    index_ += taken;
  }

  std::optional<uint32_t> learn_frame(std::string_view text) {
    std::optional<FrameLine> fields = parse_frame_line(text);
    if (!fields) return std::nullopt;
    const std::string_view copy = frame_index_.add(text);
    for (std::string_view* part : {&fields->symbol, &fields->module}) {
      if (!part->empty()) *part = copy.substr(static_cast<size_t>(part->data() - text.data()), part->size());
    }
    frame_lines_.push_back({*fields, copy});
    frame_ids_.emplace_back();
    usual_callers_.emplace_back();
    return frame_index_.size() - 1;
  }

  void add_header(const HeaderLine& fields, std::string_view line) {
    Header header{fields, std::nullopt, line};
    if (!fields.rest.empty()) {
      const std::string_view frame = sampled_frame_text(fields.rest);
      const uint32_t known = frame_index_.find(frame);
      header.sampled = known != TextIndex::kAbsent ? known : learn_frame(frame);
    }
    add(Kind::Header, headers_.size());
    headers_.push_back(header);
  }

  void classify(std::string_view line, bool may_rewrite = true) {
    line = without_trailing_blanks(line);
    if (line.empty()) return add(Kind::Blank, 0);
    if (is_blank(line.front())) {
      if (const uint32_t known = frame_index_.find(line); known != TextIndex::kAbsent)
        return add_frame(known);
      if (const uint32_t known = source_index_.find(line); known != TextIndex::kAbsent)
        return add(Kind::Source, known);
    }
    if (const size_t start = find_perf_message(line); start != line.npos) {
      interrupted_ = line.substr(0, start);
      interrupted_index_ = index_;
      return add_text(Kind::Message, line.substr(start));
    }
    if (!line.starts_with('\t'))
      if (const auto header = parse_timed_header(line)) return add_header(*header, line);
    if (line == "#" || line.starts_with("# ")) return add_text(Kind::Comment, line);
    // A thread's name or id may itself look like an address.
    if (has_columns_before_address(line) && !is_extra_detail(line))
      if (const auto header = parse_untimed_header(line)) return add_header(*header, line);
    if (const auto frame = learn_frame(line)) return add_frame(*frame);
    if (is_extra_detail(line)) return;
    if (auto plain = may_rewrite ? without_copying_marks(line) : std::nullopt)
      return classify(rewritten_.emplace_back(std::move(*plain)), false);
    if (parse_source_line(line)) {
      const std::string_view copy = source_index_.add(line);
      add(Kind::Source, sources_.size());
      return sources_.push_back({*parse_source_line(copy), copy});
    }
    if (const auto header = parse_untimed_header(line)) return add_header(*header, line);
    add_text(Kind::Unread, line);
  }

  static bool is_whole(std::string_view text) {
    text = without_trailing_blanks(text);
    if (const auto header = parse_timed_header(text)) return !header->event.empty();
    const auto frame = parse_frame_line(text);
    return frame && (frame->inlined || !frame->module.empty());
  }

  // With `&>`, perf's unbuffered messages land in the middle of a line, which goes on after them.
  void resume(std::string_view line) {
    constexpr size_t kMaxInterruptedBytes = 1 << 16, kMaxMessageLines = 100;
    if (without_trailing_blanks(line).empty()) return;
    const bool is_short =
        interrupted_.size() <= kMaxInterruptedBytes && index_ - interrupted_index_ <= kMaxMessageLines;
    if (!is_short || line.starts_with('\t') || (is_whole(line) && is_whole(interrupted_))) {
      classify(std::exchange(interrupted_, {}));
      return classify(line);
    }
    std::string joined = std::string(interrupted_).append(line);
    if (find_perf_message(without_trailing_blanks(line)) != line.npos || !is_whole(joined) || is_prose(line))
      return add_text(Kind::Message, line);
    interrupted_ = {};
    classify(rewritten_.emplace_back(std::move(joined)));
  }

  static bool is_prose(std::string_view line) {
    line = without_trailing_blanks(line);
    return line.ends_with('!') || line.ends_with('.') || line.ends_with('?');
  }

  ScriptProfile& profile_;
  TextIndex frame_index_, source_index_;
  std::vector<Parsed<FrameLine>> frame_lines_;  // by number in frame_index_
  std::vector<std::optional<FrameId>> frame_ids_;
  std::vector<UsualCaller> usual_callers_;   // the line that last came after each
  std::vector<Parsed<SourceLine>> sources_;  // by number in source_index_

  // Of the current chunk.
  uint32_t index_ = 0;
  std::vector<Line> lines_;
  std::vector<uint32_t> frames_;  // of each run in turn
  std::vector<Header> headers_;
  std::vector<std::string_view> texts_;
  std::string_view interrupted_;  // the start of a line that a message split
  uint32_t interrupted_index_ = 0;
  std::deque<std::string> rewritten_;
};

}  // namespace

Profile read_perf_script(ByteSource& source, std::vector<std::string>& warnings) {
  ScriptProfile profile;
  parse_in_chunks(source, [&] { return std::make_unique<ScriptParser>(profile); });
  return std::move(profile).finish(warnings);
}

}  // namespace scorch::importers
