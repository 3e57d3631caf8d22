#include "splice.h"

#include <algorithm>

namespace scorch::runtimes::python {
namespace {

// These give each script frame's native frame, in an order that never goes back.
std::vector<size_t> runners_by_address(const std::vector<ScriptFrame>& script, const MixedStack& frames) {
  const auto holds = [&](size_t index, uint64_t address) {
    return index + 1 < frames.size() && frames[index].sp <= address && address < frames[index + 1].sp;
  };
  std::vector<size_t> runners;
  size_t runner = 0;
  for (const ScriptFrame& frame : script) {
    while (runner < frames.size() && !holds(runner, frame.call)) ++runner;
    runners.push_back(runner);
  }
  return runners;
}

std::vector<size_t> runners_by_counting(size_t count,
                                        const std::function<bool(capture::ChainWord)>& is_eval_loop,
                                        bool is_whole, const MixedStack& frames) {
  std::vector<size_t> runners;
  for (size_t index = 0; index < frames.size(); ++index)
    if (is_eval_loop(frames[index].word)) runners.push_back(index);
  if (is_whole && runners.size() == count + 1) {
    runners.erase(runners.begin());  // it has not linked its frame yet, or has unlinked it
  } else if (is_whole && runners.size() < count) {
    // Compilers move the loop's rare paths into a function of their own, which in a stripped file has no
    // name. Those paths seldom call Python, so the call that was not recognised is the innermost.
    const auto is_machinery = [](const MixedFrame& frame) { return frame.word.is_machinery(); };
    const auto first = std::ranges::find_if(frames, is_machinery);
    size_t runner = std::find_if_not(first, frames.end(), is_machinery) - frames.begin();
    runner = std::min(runner - (runner != 0 && first != frames.end() ? 1 : 0),
                      runners.empty() ? SIZE_MAX : runners.front());
    runners.insert(runners.begin(), count - runners.size(), runner);
  }
  runners.resize(count, frames.size());
  return runners;
}

}  // namespace

void splice(const std::vector<ScriptFrame>& script,
            const std::function<bool(capture::ChainWord)>& is_eval_loop, bool is_whole, MixedStack& frames) {
  if (script.empty() || frames.empty()) return;
  const std::vector<size_t> runners =
      script.front().call != 0 ? runners_by_address(script, frames)
                               : runners_by_counting(script.size(), is_eval_loop, is_whole, frames);
  MixedStack mixed;
  mixed.reserve(frames.size() + script.size());
  for (size_t index = 0, next = 0; index <= frames.size(); ++index) {
    const uint64_t sp = frames[std::min(index, frames.size() - 1)].sp;
    for (; next < script.size() && runners[next] == index; ++next) mixed.push_back({script[next].word, sp});
    if (index < frames.size()) mixed.push_back(frames[index]);
  }
  frames = std::move(mixed);
}

}  // namespace scorch::runtimes::python
