#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "scorch/capture/pinned_files.h"

namespace scorch::pipeline {

// Holds each mapped binary from the moment it is mapped, so that deleting or replacing it loses no names.
class FilePins final : public capture::PinnedFiles {
 public:
  // Passes a record on. A mapping gets its file's build id and stamp, if the file can be had.
  void pass(const capture::Record& record, capture::RecordSink& next);
  // True for a while after a new file, and for longer after one that was gone too soon.
  bool expects_new_files() const;
  // Lets go of what no record since `time_ns` needs, and of the memory that reading the rest has taken.
  void let_go(uint64_t time_ns);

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
    uint64_t alive_ns = 0;  // the latest time at which it may have run
    bool has_ended = false;
  };

  void pin(capture::Mapping& mapping);
  void forget_process(int32_t pid);
  static Key key_of(const capture::Mapping& mapping);
  Pin* find_pinned(const capture::Mapping& mapping);
  std::optional<Pin> search(const capture::Mapping& mapping);
  std::optional<capture::ProcessView> view_of(int32_t pid) const;
  std::shared_ptr<const UniqueFd> root_of(int32_t pid) const;

  mutable std::mutex mutex_;
  std::map<Key, Pin> pins_;
  std::atomic<uint64_t> alert_until_ns_ = 0;
  mutable std::unordered_map<int32_t, Process> processes_;
  mutable std::vector<Root> roots_;  // those that are not ours, oldest first
};

}  // namespace scorch::pipeline
