#pragma once

#include "record_cli/recording.h"

namespace scorch::test {

// Skips where the program may not be loaded. Any other reason why it does not load is a failure.
class WithBpf : public RecordTest {
 protected:
  void SetUp() override {
    SKIP_UNLESS_ROOT();
    RecordTest::SetUp();
    if (IsSkipped()) return;
    if (::access("/sys/kernel/btf/vmlinux", R_OK) != 0) GTEST_SKIP() << "the kernel has no BTF";
    static const std::string report = run("scorch doctor | grep -A1 '^[a-z]* *bpf'").out;
    if (report.find("--cap-add BPF") != std::string::npos) GTEST_SKIP() << report;
    box_.copy_in(build_path("tests/bpf/shapes"));
    box_.copy_in(build_path("tests/bpf/waits"));
  }
};

}  // namespace scorch::test
