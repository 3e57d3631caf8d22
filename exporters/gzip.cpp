#include "gzip.h"

#include <libdeflate.h>

#include <memory>
#include <utility>

#include "scorch/base/parallel.h"

namespace scorch::exporters {

std::string gzip(std::string_view data) {
  constexpr int kFastestLevel = 1;
  const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> compressor(
      libdeflate_alloc_compressor(kFastestLevel), libdeflate_free_compressor);
  if (!compressor) throw std::bad_alloc();
  const size_t bound = libdeflate_gzip_compress_bound(compressor.get(), data.size());
  const auto packed = std::make_unique_for_overwrite<char[]>(bound);
  return {packed.get(),
          libdeflate_gzip_compress(compressor.get(), data.data(), data.size(), packed.get(), bound)};
}

void GzipWriter::start_member() {
  write_until(worker_count());
  members_.push_back(std::async(std::launch::async | std::launch::deferred,
                                [data = std::exchange(pending, {})] { return gzip(data); }));
  pending.reserve(kMemberBytes + kMemberBytes / 8);
}

void GzipWriter::write_until(size_t members_left) {
  for (; members_.size() > members_left; members_.pop_front()) out_.write(members_.front().get());
}

void GzipWriter::finish() {
  const std::string last = gzip(pending);
  write_until(0);
  out_.write(last);
}

}  // namespace scorch::exporters
