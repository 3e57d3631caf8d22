#include "kernel_namer.h"

#include <gmock/gmock.h>

#include "support/run.h"

namespace scorch::recorder {
namespace {

TEST(KernelNamer, NamesAModuleThatIsLoadedLaterOrInAnothersPlace) {
  const test::Sandbox proc;
  KernelNamer namer(proc.path());
  const auto name_with = [&](const std::string& module, uint64_t address) {
    const std::string kernel = "1000 T schedule\n1100 T _etext\n";
    proc.write("kallsyms",
               module.empty() ? kernel : kernel + "900000 t " + module + "_read\t[" + module + "]\n");
    proc.write("modules", module.empty() ? "" : module + " 4096 0 - Live 0x900000\n");
    struct : capture::RecordSink {
      void write(const capture::Record& record) override {
        names += std::get<capture::KernelSymbol>(record).name;
      }
      std::string names;
    } sink;
    namer.note({&address, 1});
    namer.write_pending(sink, KernelNamer::Wait::Yes);
    return sink.names;
  };
  EXPECT_EQ(name_with("", 0x1010), "schedule");
  EXPECT_EQ(name_with("zfs", 0x900010), "zfs_read");
  EXPECT_EQ(name_with("xfs", 0x900020), "xfs_read");
}

}  // namespace
}  // namespace scorch::recorder
