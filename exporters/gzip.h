#pragma once

#include <string>
#include <string_view>

namespace scorch::exporters {

std::string gzip(std::string_view data);

}  // namespace scorch::exporters
