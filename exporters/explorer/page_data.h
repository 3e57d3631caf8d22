#pragma once

#include <span>
#include <string>
#include <vector>

#include "scorch/profile/profile.h"

// The writing side of data.js.
namespace scorch::exporters {

// A profile, and what is worked out about it on the way to the page.
struct PageRun {
  const Profile* profile = nullptr;
  std::span<const Sample> rows;      // its samples, or those left after thinning
  std::vector<Wakeup> wakeups;       // those that end one of the rows
  Table<StackId, uint8_t> use;       // of each stack: a StackUse
  Table<FrameId, uint32_t> site_of;  // a site is a line of a function, whatever its address
  Table<StackId, uint32_t> slot_of;  // a slot is a distinct stack of sites that some row has
};

enum StackUse : uint8_t { kUnusedStack, kCallerStack, kWholeStack };

// Fills in `use`, and returns how many stacks have one.
size_t find_used_stacks(PageRun& run);

// The functions in name order, and the sites in that of their functions. Fills in `site_of`.
std::string pack_sites(std::span<PageRun> runs);

// All stacks as one tree of sites, in preorder. Fills in `slot_of`.
std::string pack_tree(std::span<PageRun> runs);

// Each event's rows, then the wake-ups, then what is known of the stacks of waits.
std::string pack_rows(const PageRun& run);

}  // namespace scorch::exporters
