#include "go/go.h"
#include "jvm/jvm.h"
#include "python/python_runtime.h"
#include "scorch/base/error.h"
#include "scorch/runtimes/runtime.h"
#include "v8/v8_runtime.h"

namespace scorch::runtimes {
namespace {

using Recogniser = std::shared_ptr<const Build> (*)(const elf::ElfFile& file, std::string_view path);

// One for each runtime.
const std::initializer_list<Recogniser> kRecognisers = {
    python::recognise,
    v8::recognise,
    jvm::recognise,
    go::recognise,
};

}  // namespace

std::shared_ptr<const Build> recognise(const elf::ElfFile& file, std::string_view path) {
  for (const Recogniser recogniser : kRecognisers) {
    try {
      if (auto build = recogniser(file, path)) return build;
    } catch (const Error&) {
      // A binary that is corrupt where a runtime would be recognised still has its native frames.
    }
  }
  return nullptr;
}

}  // namespace scorch::runtimes
