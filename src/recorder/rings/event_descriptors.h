#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "scorch/base/unique_fd.h"

namespace scorch::recorder {

// Owns the targets' events, of which there is one for each thread, CPU and source. A thousand threads need
// more than the usual limit of 1,024 descriptors. That limit is on one descriptor table, so the overflow is
// kept by threads that have tables of their own. Any thread may use it.
class EventDescriptors {
 public:
  struct Label {
    size_t source;  // index into the plan's sources
    int cpu;
  };
  using Visitor = std::function<void(int fd, Label)>;

  EventDescriptors();
  ~EventDescriptors();

  void add(UniqueFd fd, Label label);
  // The visitor may be called on another thread, though never on two at once. It must not throw.
  void for_each(const Visitor& visit);

 private:
  struct Entry {
    UniqueFd fd;
    Label label;
  };
  class Shelf;

  std::mutex mutex_;
  std::vector<Entry> own_;
  std::vector<std::unique_ptr<Shelf>> shelves_;
  int highest_fd_;  // leaves room for everything else that a recording opens
};

}  // namespace scorch::recorder
