// The input is a server's answers in turn, each after its length as a varint.

#include "reader.h"
#include "scorch/base/byte_cursor.h"
#include "scorch/profile/profile_file.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace scorch;
  struct Replay final : store::Connection {
    explicit Replay(Bytes bytes) : answers(bytes) {}
    std::string query(const std::string&, std::span<const uint64_t>) override {
      return std::string(answers.string());
    }
    void insert(const std::string&, std::string_view) override {}
    ByteCursor answers;
  } server(std::as_bytes(std::span(data, size)));

  Profile profile;
  try {
    std::vector<std::string> warnings;
    profile = store::read_from(server, {}, warnings);
  } catch (const Error&) {
    return 0;
  }
  // Reading a file checks every invariant.
  Output out;
  write_profile(profile, out);
  read_profile(as_bytes(out.text()));
  return 0;
}
