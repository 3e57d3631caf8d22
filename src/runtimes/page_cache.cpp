#include "page_cache.h"

#include <sys/uio.h>

#include <algorithm>
#include <cstring>

#include "scorch/base/process_memory.h"

namespace scorch::runtimes {
namespace {

constexpr uint32_t kPageBytes = 4096;
constexpr size_t kMostPages = 512;
// The next walk is likely to touch the neighbours of what this one did, such as one more frame.
constexpr uint32_t kMarginBytes = 256;

}  // namespace

std::byte* PageCache::bytes_of(size_t slot) { return bytes_.data() + slot * kPageBytes; }

size_t PageCache::slot_for(uint64_t page) {
  if (const auto known = slots_.find(page); known != slots_.end()) return known->second;
  if (pages_.size() == kMostPages) begin(task_, {});
  slots_.emplace(page, pages_.size());
  pages_.push_back({.held = {page, 0, 0}, .touched = {page, kPageBytes, 0}});
  if (bytes_.size() < pages_.size() * kPageBytes) bytes_.resize(pages_.size() * kPageBytes);
  return pages_.size() - 1;
}

void PageCache::begin(pid_t task, const std::vector<Span>& likely) {
  task_ = task;
  pages_.clear();
  slots_.erase(slots_.begin(), slots_.end());  // clear() would free the table
  if (likely.empty()) return;
  for (const Span& span : likely) slot_for(span.page);
  iovec here[kMostPages], there[kMostPages];
  for (size_t i = 0; i < likely.size(); ++i) {
    const size_t size = likely[i].end - likely[i].start;
    here[i] = {bytes_of(i) + likely[i].start, size};
    there[i] = {reinterpret_cast<void*>(likely[i].page + likely[i].start), size};
  }
  ssize_t left = ::process_vm_readv(task, here, likely.size(), there, likely.size(), 0);
  for (size_t i = 0; i < likely.size() && (left -= static_cast<ssize_t>(here[i].iov_len)) >= 0; ++i)
    pages_[i].held = likely[i];
}

bool PageCache::read(void* to, size_t size, uint64_t address) {
  for (auto* out = static_cast<std::byte*>(to); size > 0;) {
    const auto start = static_cast<uint32_t>(address % kPageBytes);
    const auto end = static_cast<uint32_t>(std::min<size_t>(start + size, kPageBytes));
    const size_t slot = slot_for(address - start);
    auto& [held, touched] = pages_[slot];
    if (start < held.start || end > held.end) {
      if (read_process_memory(task_, held.page, {bytes_of(slot), kPageBytes}) != kPageBytes) return false;
      held = {held.page, 0, kPageBytes};
    }
    touched = {held.page, std::min(touched.start, start), std::max(touched.end, end)};
    out = std::copy(bytes_of(slot) + start, bytes_of(slot) + end, out);
    address += end - start;
    size -= end - start;
  }
  return true;
}

void PageCache::list_touched(std::vector<Span>& touched) const {
  touched.clear();
  for (const Page& page : pages_) {
    const auto [address, start, end] = page.touched;
    if (start < end)
      touched.push_back(
          {address, start - std::min(start, kMarginBytes), std::min(end + kMarginBytes, kPageBytes)});
  }
}

}  // namespace scorch::runtimes
