#pragma once

#include <map>
#include <thread>

#include "scorch/capture/stack_requests.h"
#include "scorch/heap/channel.h"

namespace scorch::recorder {

// The thread that reads an interpreter's frames for a sampled allocation, while the shim keeps that thread
// waiting.
class FrameServer {
 public:
  // Borrows both.
  FrameServer(heap::Channel& channel, capture::StackRequests& requests);
  // Closes the channel.
  ~FrameServer();

  // The runtime state for the allocation at that place; empty if none was read.
  std::string take(size_t lane, uint64_t position);

 private:
  void serve();
  void answer(const heap::Channel::Question& question);

  heap::Channel& channel_;
  capture::StackRequests& requests_;
  // One for each lane: a reader names a function only once, so its results must stay in order.
  std::array<std::unique_ptr<capture::StateReader>, heap::Channel::kLanes> readers_;

  std::mutex mutex_;                                                           // guards states_
  std::array<std::map<uint64_t, std::string>, heap::Channel::kLanes> states_;  // by position
  std::thread thread_;
};

}  // namespace scorch::recorder
