#include "gzip.h"

#include <libdeflate.h>

#include <memory>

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

}  // namespace scorch::exporters
