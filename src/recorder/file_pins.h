#pragma once

#include <map>
#include <mutex>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "scorch/capture/pinned_files.h"

namespace scorch::recorder {

// Holds each mapped binary from the moment it is mapped, so that deleting or replacing it loses no names.
class FilePins final : public capture::PinnedFiles {
 public:
  // Fills in the build id, which this keeps alive, and the stamp. Leaves them if the file cannot be had.
  void pin(capture::Mapping& mapping);
  // True for a while after a new file, and for longer after one that was gone too soon. For pin()'s thread.
  bool expects_new_files() const;
  // The pid now means a new process, or a new program.
  void forget_process(int32_t pid);
  // Reading a few bytes of a binary maps far more around them, and on a busy machine that adds up.
  void release_pages() const;
  void unpin_before(uint64_t time_ns, const std::vector<capture::Mapping>& live);

  std::shared_ptr<const MappedFile> file(const capture::Mapping& mapping) const override;
  std::optional<capture::ProcessView> process(int32_t pid) const override;

 private:
  struct Pin {
    std::shared_ptr<const MappedFile> file;
    std::string build_id;
    std::string reached_by;                // a path at which to see whether it was overwritten in place
    std::shared_ptr<const UniqueFd> root;  // keeps that path valid
    uint64_t last_mapped_ns = 0;
  };
  // The path, and the build id or else the stamp.
  using Key = std::tuple<std::string, std::string, uint64_t, uint64_t>;
  struct Root {
    std::string identity;
    std::shared_ptr<const UniqueFd> folder;
  };
  struct Process {
    capture::ProcessView view;
    uint64_t seen_ns = 0;
  };

  static Key key_of(const capture::Mapping& mapping);
  Pin* find_pinned(const capture::Mapping& mapping);
  std::optional<Pin> search(const capture::Mapping& mapping);
  std::optional<capture::ProcessView> view_of(int32_t pid) const;
  std::shared_ptr<const UniqueFd> root_of(int32_t pid) const;

  mutable std::mutex mutex_;
  std::map<Key, Pin> pins_;
  uint64_t alert_until_ns_ = 0;
  mutable std::unordered_map<int32_t, Process> processes_;
  mutable std::vector<Root> roots_;  // those that are not ours, oldest first
};

}  // namespace scorch::recorder
