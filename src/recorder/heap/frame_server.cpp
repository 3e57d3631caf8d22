#include "frame_server.h"

#include "sampler.h"
#include "scorch/base/signal_free_thread.h"

namespace scorch::recorder {

FrameServer::FrameServer(heap::Channel& channel, capture::StackRequests& requests)
    : channel_(channel), requests_(requests), thread_(signal_free_thread([this] { serve(); })) {}

FrameServer::~FrameServer() {
  channel_.close();
  thread_.join();
}

std::string FrameServer::take(size_t lane, uint64_t position) {
  const std::lock_guard lock(mutex_);
  auto& states = states_[lane];
  states.erase(states.begin(), states.lower_bound(position));
  auto node = states.extract(position);
  return node ? std::move(node.mapped()) : std::string();
}

void FrameServer::serve() {
  request_prompt_wakeups();
  for (std::vector<heap::Channel::Question> questions;
       !(questions = channel_.wait_for_questions()).empty();) {
    for (const heap::Channel::Question& question : questions) answer(question);
  }
}

void FrameServer::answer(const heap::Channel::Question& question) {
  auto& reader = readers_[question.lane];
  if (!reader) reader = requests_.make_state_reader();
  const std::string_view state = as_text(reader->read(question.task));
  // The thread sends its allocation as soon as it is answered.
  const std::lock_guard lock(mutex_);
  if (channel_.answer(question)) {
    states_[question.lane][question.position] = state;
  } else {
    reader->discard_last();
  }
}

}  // namespace scorch::recorder
