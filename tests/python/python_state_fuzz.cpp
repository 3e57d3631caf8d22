// The input is a process's memory, but for its first byte, which picks the version.
#include <cstdlib>

#include "fake_memory.h"
#include "python/source_scopes.h"
#include "python/thread_name.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace scorch::runtimes::python;
  if (size == 0) return 0;
  const Version& version = kVersions[data[0] % std::size(kVersions)];
  scorch::test::FakeMemory memory{{reinterpret_cast<const char*>(data), size}};

  CodeBook book;
  for (int round = 0; round < 2; ++round) {
    const scorch::Bytes output = memory.walk(version);
    if (output.size() > PYTHON_MAX_OUTPUT) std::abort();
    book.decode(output, 0);
  }
  book.decode(scorch::as_bytes(memory.bytes), 0);
  LineTable{version.minor, 1, scorch::as_bytes(memory.bytes)}.line_at(static_cast<int32_t>(size));
  thread_name(version, std::bind_front(&scorch::test::FakeMemory::read, &memory), size / 2, 0);
  const SourceScopes scopes{memory.bytes};
  scopes.qualified("f", data[0]);
  scopes.qualified("<lambda>", data[0]);
  return 0;
}
