#include "scorch/base/proc_maps.h"

#include <gmock/gmock.h>

namespace scorch {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;

TEST(ProcMaps, ReadsEveryKindOfLineAndSkipsTheRest) {
  EXPECT_THAT(parse_maps("1000-3000 r-xs 0000a000 08:01 42      /opt/my  app-2 (deleted)\n"
                         "3000-4000 ---p 00000000 00:00 0 \n"
                         "nonsense x\n"
                         "7000-6000 rw-p 00000000 00:00 0 \n"
                         "8000-9000 rw-p 00000000 00:00 0       [stack]\n"
                         "9000-a000 rw-p 0000"),
              ElementsAre(FieldsAre(0x1000U, 0x3000U, "r-xs", 0xa000U, 42U, "/opt/my  app-2 (deleted)"),
                          FieldsAre(0x3000U, 0x4000U, "---p", 0U, 0U, ""),
                          FieldsAre(0x8000U, 0x9000U, "rw-p", 0U, 0U, "[stack]")));
}

}  // namespace
}  // namespace scorch
