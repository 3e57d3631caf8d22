#pragma once

#include <map>
#include <string>

#include "scorch/capture/records.h"
#include "scorch/profile/builder.h"

namespace scorch {

// Names kernel addresses by the symbols and modules that the recording holds.
class KernelNames {
 public:
  void add(const capture::KernelSymbol& symbol);
  void add(const capture::Mapping& mapping);

  Frame frame_at(uint64_t address, ProfileBuilder& builder) const;

 private:
  struct Range {
    uint64_t size = 0;
    std::string name;
    std::string module;
  };
  static const Range* find(const std::map<uint64_t, Range>& ranges, uint64_t address);

  std::map<uint64_t, Range> symbols_, modules_;
};

}  // namespace scorch
