#include "scorch/elf/binary_places.h"

#include <cstdlib>

#include "scorch/base/format.h"
#include "scorch/base/text.h"

namespace scorch::elf {

std::vector<std::string> binary_places(const std::string& path, std::string_view build_id_hex,
                                       const std::string& symfs) {
  std::vector<std::string> places;
  if (!symfs.empty()) places = {symfs + path, formatted("{}/{}", symfs, base_name(path))};
  places.push_back(path);
  if (const char* home = std::getenv("HOME"); home != nullptr && build_id_hex.size() > 2) {
    const std::string in_perf_cache =
        formatted("{}/.debug/.build-id/{}/{}", home, build_id_hex.substr(0, 2), build_id_hex.substr(2));
    places.insert(places.end(), {in_perf_cache + "/elf", in_perf_cache});
  }
  return places;
}

}  // namespace scorch::elf
