#pragma once

#include <functional>
#include <vector>

#include "scorch/profile/profile.h"

namespace scorch {

struct CallTreeOptions {
  bool reversed = false;     // leaves at the root, so a thread's name comes last
  bool thread_roots = true;  // a stack starts with its thread's name, if it has one
  bool split_kinds = false;  // frames of one name stay apart if they differ in `kind` or `inlined`
  // A node with less than this fraction of the root's total is left out, with all below it. Its parent keeps
  // the weight in `total`, not in `self`. Reversed trees of large profiles need this to stay small.
  double min_share = 0;
};

struct CallNode {
  static constexpr FrameId kNoFrame{UINT32_MAX};

  uint64_t self = 0;
  uint64_t total = 0;    // above 0, but for the root of an empty tree
  uint64_t samples = 0;  // behind `total`
  StringId name{};       // in the profile's strings
  // Of the frames merged here, one on the line that has the most weight. kNoFrame for the root and threads.
  FrameId frame = kNoFrame;
  uint32_t parent = 0;
  uint32_t depth = 0;
};

// Frames merged by name, in preorder with siblings sorted by the bytes of their names. Node 0 is a nameless
// root at depth 0, whose `self` is the weight of samples that have neither a frame nor a thread's name.
using CallTree = std::vector<CallNode>;

CallTree build_call_tree(const Profile& profile, EventId event, const CallTreeOptions& options = {});

// Gives the same nodes in turn, without the memory that keeping them takes.
using CallNodeVisitor = std::function<void(const CallNode&)>;
void walk_call_tree(const Profile& profile, EventId event, const CallTreeOptions& options,
                    const CallNodeVisitor& visit);

}  // namespace scorch
