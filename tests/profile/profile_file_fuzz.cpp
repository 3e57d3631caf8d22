#include "scorch/profile/profile_file.h"

#include "scorch/base/byte_cursor.h"
#include "scorch/profile/quality.h"
#include "sections.h"

namespace {

using namespace scorch;

// No mutation gets past a checksum, so other input is taken as plain sections: a tag, a row count, a string.
std::string packed_sections(Bytes plain) {
  std::vector<profile_file::Section> sections;
  std::vector<std::string> frames;
  for (ByteCursor bytes(plain); !bytes.at_end();) {
    sections.push_back({bytes.read<profile_file::Tag>(), bytes.varint()});
    frames.push_back(profile_file::compress(bytes.string()));
  }
  for (size_t i = 0; i < frames.size(); ++i) sections[i].frame = as_bytes(frames[i]);
  Output out;
  profile_file::write_sections(sections, out);
  return out.text();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const Bytes input = std::as_bytes(std::span(data, size));
  Profile profile;
  try {
    profile = is_profile_file(input) ? read_profile(input) : read_profile(as_bytes(packed_sections(input)));
  } catch (const Error&) {
    return 0;
  }
  quality_line(measure_quality(profile));
  Output again;
  write_profile(profile, again);
  if (read_profile(as_bytes(again.text())) != profile) __builtin_trap();
  return 0;
}
