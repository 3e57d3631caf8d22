#pragma once

#include <deque>
#include <future>
#include <string>

#include "scorch/base/output.h"

namespace scorch::exporters {

std::string gzip(std::string_view data);

// Compresses what is appended to `pending`, on other cores while more is made. Much data so becomes several
// gzip members, which the format defines to read as one.
class GzipWriter {
 public:
  explicit GzipWriter(Output& out) : out_(out) {}

  // Call it often: it does nothing until there is enough for a member.
  void write_if_full() {
    if (pending.size() >= kMemberBytes) start_member();
  }
  void finish();

  std::string pending;

 private:
  // Deflate looks back only 32 KB, so members of this size pack about as well as one.
  static constexpr size_t kMemberBytes = size_t{512} << 10;

  void start_member();
  void write_until(size_t members_left);

  Output& out_;
  std::deque<std::future<std::string>> members_;
};

}  // namespace scorch::exporters
