#include "code_book.h"

#include <utf8cpp/utf8.h>

#include "scorch/base/byte_cursor.h"

namespace scorch::runtimes::python {
namespace {

// Much longer than the walk goes without defining a code again.
constexpr uint64_t kKeepUnusedNs = 10'000'000'000;

Bytes take_padded(ByteCursor& in, uint32_t bytes) {
  return in.take((uint64_t{bytes} + 7) & ~7ULL).first(bytes);
}

// From 3.13, this stands between a call of a class and its __init__. Tracebacks leave it out too.
bool is_init_shim(const Code& code) { return code.file == "__init__" && code.name == "__init__"; }

}  // namespace

std::string utf8_of(Bytes characters, unsigned width) {
  std::string text;
  if (width == 0 || width > 4) return text;
  for (ByteCursor in{characters}; in.remaining() >= width;) {
    uint32_t point = 0;
    std::memcpy(&point, in.take(width).data(), width);
    if (point >= 0xdc80 && point <= 0xdcff) {  // how Python holds a byte of a path that is not UTF-8
      text.push_back(static_cast<char>(point & 0xff));
    } else {
      const bool valid = point < 0xd800 || (point > 0xdfff && point <= 0x10ffff);
      utf8::unchecked::append(valid ? point : 0xfffd, std::back_inserter(text));
    }
  }
  return text;
}

const PythonStack& CodeBook::decode(Bytes output, uint64_t time_ns) {
  forget_unused(time_ns);
  stack_.frames.clear();
  stack_.lacks_definition = false;
  try {
    if (output.empty() || !read_entries(output, time_ns)) stack_.frames.clear();
  } catch (const TruncatedError&) {
    stack_.frames.clear();
  }
  return stack_;
}

bool CodeBook::read_entries(Bytes output, uint64_t time_ns) {
  ByteCursor in{output};
  const auto header = in.read<python_header>();
  std::vector<python_entry> entries;
  entries.reserve(in.remaining() / sizeof(python_entry));
  while (!in.at_end()) {
    const auto entry = in.read<python_entry>();
    if (entry.kind != PYTHON_DEFINITION) {
      entries.push_back(entry);
      continue;
    }
    const auto definition = in.read<python_definition>();
    const Bytes name = take_padded(in, definition.name_bytes);
    const Bytes file = take_padded(in, definition.file_bytes);
    const Bytes table = take_padded(in, definition.table_bytes);
    const auto [place, is_new] = codes_.try_emplace(entry.value);
    Code& code = place->second;
    code.used_ns = time_ns;
    if (is_new) {
      code.name = utf8_of(name, definition.name_width);
      code.file = utf8_of(file, definition.file_width);
      code.first_line = std::max(definition.first_line, 0);
    }
    if (is_new || !table.empty()) code.lines = {header.minor_version, definition.first_line, table};
  }

  stack_.minor_version = header.minor_version;
  stack_.whole = header.outcome == PYTHON_WHOLE;
  stack_.first_local = header.first_local;
  size_t without_call = 0;
  for (const python_entry& entry : entries) {
    if (entry.kind == PYTHON_CALL) {
      for (; without_call < stack_.frames.size(); ++without_call)
        stack_.frames[without_call].call = entry.value;
      continue;
    }
    const auto known = codes_.find(entry.value);
    stack_.lacks_definition = known == codes_.end();
    if (stack_.lacks_definition) return false;
    Code& code = known->second;
    code.used_ns = time_ns;
    if (!is_init_shim(code)) stack_.frames.push_back({&code, code.lines.line_at(entry.offset), 0});
  }
  return header.outcome != PYTHON_UNREADABLE;
}

// A program that compiles code for ever must not make the book grow for ever.
void CodeBook::forget_unused(uint64_t time_ns) {
  if (time_ns < forgot_ns_ + kKeepUnusedNs) return;
  absl::erase_if(codes_, [&](const auto& entry) { return entry.second.used_ns + kKeepUnusedNs < time_ns; });
  forgot_ns_ = time_ns;
}

}  // namespace scorch::runtimes::python
