#pragma once

#include <string>
#include <vector>

#include "scorch/profile/profile.h"
#include "scorch/store/address.h"

namespace scorch::pipeline {

// The folder in which slices wait for one store. Each is a profile, or a capture whose recorder was killed.
// Several processes may share it: at worst two send one slice, which counts once.
class Spool {
 public:
  // Makes the folder. Throws Error.
  explicit Spool(const store::Address& store);

  static bool exists(const store::Address& store);

  const std::string& folder() const { return folder_; }
  uint64_t most_bytes() const { return most_bytes_; }

  std::string new_path() const;
  // Replaces what is at the path, atomically. Throws Error.
  static void put(const Profile& profile, const std::string& path);

  // Oldest first, without the captures that are still being recorded.
  std::vector<std::string> waiting() const;
  // Deletes the oldest until the rest are within the bound, and returns how many. The newest always stays.
  size_t drop_excess() const;

 private:
  std::string folder_;
  uint64_t most_bytes_;
};

}  // namespace scorch::pipeline
