#include "gzip.h"

#include <libdeflate.h>

#include <memory>
#include <vector>

#include "scorch/base/parallel.h"

namespace scorch::exporters {
namespace {

// Deflate looks back only 32 KB, so members of this size pack about as well as one.
constexpr size_t kMemberBytes = size_t{512} << 10;

}  // namespace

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

size_t GzipWriter::batch_bytes() { return 2 * worker_count() * kMemberBytes; }

void GzipWriter::write() {
  std::vector<std::string> members((pending.size() + kMemberBytes - 1) / kMemberBytes);
  parallel_for(members.size(), [&](size_t index) {
    members[index] = gzip(std::string_view(pending).substr(index * kMemberBytes, kMemberBytes));
  });
  for (const std::string& member : members) out_.write(member);
  pending.clear();
}

}  // namespace scorch::exporters
