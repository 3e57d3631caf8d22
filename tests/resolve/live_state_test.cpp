#include "scorch/resolve/live_state.h"

#include <gmock/gmock.h>

#include "scorch/base/format.h"

namespace scorch {
namespace {

std::vector<std::string> mappings_replayed(LiveState& live) {
  using namespace capture;
  struct : RecordSink {
    void write(const Record& record) override {
      if (const auto* mapping = std::get_if<Mapping>(&record))
        lines.push_back(formatted("{} {:x}+{:x} {}@{:x}", mapping->pid, mapping->start, mapping->length,
                                  mapping->path, mapping->file_offset));
    }
    std::vector<std::string> lines;
  } sink;
  live.replay(100, sink);
  return sink.lines;
}

TEST(LiveState, KeepsOnlyWhatLiveProcessesStillMap) {
  using namespace capture;
  constexpr Task kParent{1, 1}, kChild{2, 2};
  LiveState live;
  for (const Record& record : std::vector<Record>{
           Comm{1, kParent, "sh", true}, Mapping{2, 1, 0x2000, 0x1000, 0, "/covered"},
           Mapping{3, 1, 0x1000, 0x4000, 0, "/wide"}, Mapping{4, 1, 0x1000, 0x1000, 0, "/over"},
           Fork{5, kChild, kParent}, Exit{6, kParent}})
    live.write(record);
  EXPECT_THAT(mappings_replayed(live), testing::ElementsAre("2 1000+1000 /over@0", "2 2000+3000 /wide@1000"));
  live.write(Comm{7, kChild, "other", true});
  EXPECT_THAT(mappings_replayed(live), testing::IsEmpty());
}

}  // namespace
}  // namespace scorch
