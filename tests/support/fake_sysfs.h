#pragma once

#include <sys/stat.h>

#include "scorch/base/text.h"
#include "support/run.h"

namespace scorch::test {

// A sysfs with the PMUs of machines that the tests do not run on.
class FakeSysfs {
 public:
  std::string root() const { return box_.path(); }

  // Makes the folders above the file too.
  std::string write(const std::string& path, std::string_view content) const {
    for (size_t slash = path.find('/'); slash != path.npos; slash = path.find('/', slash + 1))
      ::mkdir(box_.path(path.substr(0, slash)).c_str(), 0755);
    return box_.write(path, content);
  }

  // The files are "name=content", with spaces between.
  void add_pmu(const std::string& name, std::string_view files) const {
    for (const std::string_view file : split(files, ' ')) {
      const size_t equals = file.find('=');
      write("bus/event_source/devices/" + name + '/' + std::string{file.substr(0, equals)},
            std::string{file.substr(equals + 1)} + '\n');
    }
  }

  // One layout serves for Intel and AMD, whose fields do not clash.
  void add_x86_core(const std::string& name, std::string_view files) const {
    add_pmu(name, files);
    add_pmu(
        name,
        "format/event=config:0-7,32-35 format/umask=config:8-15 format/edge=config:18 format/any=config:21 "
        "format/inv=config:23 format/cmask=config:24-31 format/ldlat=config1:0-15 "
        "format/frontend=config1:0-23");
  }
  void add_topdown(const std::string& name) const {
    add_pmu(name,
            "events/slots=event=0x00,umask=0x4 events/topdown-retiring=event=0x00,umask=0x80 "
            "events/topdown-bad-spec=event=0x00,umask=0x81 events/topdown-fe-bound=event=0x00,umask=0x82 "
            "events/topdown-be-bound=event=0x00,umask=0x83");
  }
  void add_hybrid_cores() const {
    add_x86_core("cpu_core", "type=4 cpus=0-3");
    add_topdown("cpu_core");
    add_x86_core("cpu_atom",
                 "type=10 cpus=4-7 events/topdown-retiring=event=0xc2 events/topdown-bad-spec=event=0x73 "
                 "events/topdown-fe-bound=event=0x71 events/topdown-be-bound=event=0x74");
  }

 private:
  Sandbox box_;
};

}  // namespace scorch::test
