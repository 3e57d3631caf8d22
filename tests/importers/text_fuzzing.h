#pragma once

#include "scorch/importers/text.h"
#include "scorch/profile/profile_file.h"

namespace scorch::test {

// Text may be refused, but a profile that comes of it must pass the profile reader's checks.
inline void import_and_store(Profile (*import)(ByteSource&, std::vector<std::string>&), Bytes text) {
  importers::text_kind(as_text(text));
  MemorySource source(text);
  std::vector<std::string> warnings;
  Output file;
  try {
    importers::refuse_foreign_format(as_text(text));
    write_profile(import(source, warnings), file);
  } catch (const Error&) {
    return;
  }
  read_profile(as_bytes(file.text()));
}

}  // namespace scorch::test
