#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <string>
#include <tuple>

#include "process_views.h"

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
    bool is_copy = false;
    FileStamp stamp;  // the original's
    std::string build_id;
    std::string reached_by;            // a path at which to see whether it has been written into
    std::shared_ptr<const Root> root;  // null for ours
    uint64_t last_mapped_ns = 0;
    uint64_t intact_at_ns = 0;  // which answers for every mapping before then

    bool is_still_at_its_inode() const;
    bool was_at_its_inode(uint64_t time_ns);
  };
  // The path, the inode, the time of the last change, and the build id.
  using Key = std::tuple<std::string, uint64_t, uint64_t, std::string>;
  static Key key_of(const capture::Mapping& mapping, const Pin& pin);

  // The mapping's build id stays valid until the next call.
  void pin(capture::Mapping& mapping);
  Pin* find_pinned(const capture::Mapping& mapping);
  std::optional<Pin> search(const capture::Mapping& mapping);
  std::optional<Pin> search_memfd(const capture::Mapping& mapping);
  std::optional<Pin> try_path(const capture::Mapping& mapping, const std::string& path,
                              const std::shared_ptr<const Root>& root);

  mutable std::mutex mutex_;  // guards the next three
  std::map<Key, Pin> pins_;
  mutable ProcessViews views_;
  uint64_t copied_bytes_ = 0;
  uint64_t resident_after_release_ = 0;  // let_go()'s
  std::string last_build_id_;
  std::atomic<uint64_t> alert_until_ns_ = 0;
};

}  // namespace scorch::pipeline
