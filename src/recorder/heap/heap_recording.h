#pragma once

#include <deque>
#include <set>
#include <unordered_map>

#include "frame_server.h"
#include "record_source.h"
#include "scorch/recorder/recorder.h"

namespace scorch::recorder {

// The part of a recording that --heap adds: the shim's messages as record sources, beside any sampler's.
class HeapRecording {
 public:
  // Throws Error where the shim cannot work. The options are borrowed.
  explicit HeapRecording(const RecordOptions& options);

  // For the command.
  const std::vector<std::string>& environment() const { return environment_; }
  // Appends the heap's events to the sampler's. The sources must not outlive this.
  std::vector<RecordSource*> start(std::vector<capture::EventInfo>& events);
  // Is shown every record, by whichever thread has the sink.
  void observe(const capture::Record& record);
  // For upkeep, from any thread.
  void tick() { channel_.reclaim_lanes(); }
  // Once the sources have been drained for the last time: what could not be seen, with the remedy.
  std::vector<std::string> take_notes();

 private:
  class Lane final : public RecordSource {
   public:
    Lane(HeapRecording& owner, size_t index) : owner_(owner), index_(index) {}

    void refresh() override;
    std::optional<Front> front() override;
    void pop(capture::RecordSink& sink) override;

   private:
    HeapRecording& owner_;
    const size_t index_;
    std::optional<heap::Message> front_;
    uint64_t head_ = 0;
    uint64_t old_until_ = 0;
  };

  void write(const heap::Message& message, size_t lane, capture::RecordSink& sink);
  void tell_interpreters();
  void give_up_on(int32_t pid);

  const RecordOptions& options_;
  heap::Channel channel_;
  std::vector<std::string> environment_;
  std::deque<Lane> lanes_;
  uint8_t event_ = 0;
  uint64_t lost_ = 0;
  std::unordered_map<int32_t, std::string> awaited_;  // by pid: the programs whose shim has not yet spoken
  std::set<std::string> unseen_;                      // the names of those whose shim never did
  std::set<int32_t> processes_;                       // those alive
  std::optional<FrameServer> frames_;
};

}  // namespace scorch::recorder
