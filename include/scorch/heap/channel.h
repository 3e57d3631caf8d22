#pragma once

#include <array>
#include <atomic>
#include <optional>
#include <string>

#include "scorch/base/mapped_file.h"
#include "scorch/base/unique_fd.h"
#include "scorch/capture/records.h"

struct heap_shared;

namespace scorch::heap {

// What the shim said. The views last until the lane's next pop().
struct Message {
  enum class Kind : uint8_t { Working, OwnAllocator, Allocation, Release };

  Kind kind;
  capture::Allocation block;  // for any kind, the time and the task; a release has no interval
  Registers registers;
  Bytes stack;
  uint64_t position = 0;  // in its lane
};

// Scorch's side of the memory that it shares with the shim. Each lane is a queue in time order, for one
// reader.
class Channel {
 public:
  static constexpr size_t kLanes = 32;

  // With an interval of 0 the shim chooses its own. Throws Error.
  explicit Channel(uint64_t interval);
  ~Channel();

  // The entry of the environment by which the shim finds it.
  std::string variable() const;

  // Takes in the lane's finished messages, and gives the position where they end.
  uint64_t refresh(size_t lane);
  // Where a message is impossible the next cannot be found, so all that has been taken in is dropped.
  std::optional<Message> front(size_t lane);
  void pop(size_t lane, const Message& front);
  // How many messages have been lost since the last call.
  uint64_t take_losses();
  // Whether so many were ever waiting that the shim sampled less.
  bool was_behind() const;

  // A thread that waits, with an allocation that it is about to send, for its interpreter's frames to be
  // read.
  struct Question {
    size_t lane;
    uint64_t position;  // that the allocation will have
    capture::Task task;
  };
  // These may be called on another thread.
  void ask_for_questions(int32_t pid, bool wanted);
  // Sleeps until there are some, or until close().
  std::vector<Question> wait_for_questions();
  // Lets the thread go on. False if it had given up waiting.
  bool answer(const Question& question);
  // Frees the lanes of threads that were killed as they wrote.
  void reclaim_lanes();
  // The shim stops sampling.
  void close();

  // For tests, which play the shim.
  heap_shared& shared() { return *shared_; }

 private:
  struct Lane {
    uint64_t tail = 0;
    uint64_t head = 0;
  };

  void release_to(size_t lane, uint64_t position);

  UniqueFd fd_;
  MappedRegion region_;
  heap_shared* shared_;
  std::array<Lane, kLanes> lanes_;
  uint64_t tears_ = 0;
  std::atomic<bool> closed_ = false;
};

}  // namespace scorch::heap
