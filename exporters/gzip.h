#pragma once

#include <string>

#include "scorch/base/output.h"

namespace scorch::exporters {

std::string gzip(std::string_view data);

// Compresses what is appended to `pending`. Much data becomes several gzip members, so that every core can
// work; the format defines those to read as one.
class GzipWriter {
 public:
  explicit GzipWriter(Output& out) : out_(out) {}

  // Call it often: it does nothing until there is work for every core.
  void write_if_full() {
    if (pending.size() >= batch_bytes_) write();
  }
  void write();

  std::string pending;

 private:
  static size_t batch_bytes();

  Output& out_;
  const size_t batch_bytes_ = batch_bytes();
};

}  // namespace scorch::exporters
