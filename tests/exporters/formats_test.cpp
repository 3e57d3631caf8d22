#include <gmock/gmock.h>

#include "readers.h"

namespace scorch::test {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST(Folded, HasThreadRootsAndInlinedFrames) {
  Profile profile = shop_profile();
  EXPECT_EQ(exported(plain_folded, profile, EventId{1}), "shop;main;save() 21\n");
  weigh_by_samples(profile, {});
  Output out;
  write_folded(profile, {}, out, true);
  EXPECT_EQ(out.text(),
            "sh;execve 1\n"
            "shop;main;checkout(Cart&) 10\n"
            "shop;main;checkout(Cart&);add_tax(int)_[i] 40\n"
            "shop;main;save();write;vfs_write_[k] 20\n"
            "worker 1;[cut];[libc.so.6+0x40] 4\n"
            "worker 1;start_thread;JS:render_[j] 15\n");
}

TEST(PerfScript, HasPerfsLayout) {
  EXPECT_THAT(exported(write_perf_script, shop_profile()),
              HasSubstr("\n\nshop   100/100   [001]     5.001000:    1000000 cpu-clock: \n"
                        "\t            1100 add_tax(int) (inlined)\n"
                        "\t            1100 checkout(Cart&) (/opt/shop)\n"
                        "\t            1010 main (/opt/shop)\n\n"));
}

TEST(Speedscope, HasOneProfileForAThreadThatExecs) {
  const auto json = parse_json(exported(write_speedscope, shop_profile()));
  ASSERT_EQ(json["profiles"].Size(), 2U);
  EXPECT_STREQ(json["profiles"][0]["name"].GetString(), "shop (pid 100, tid 100)");
  EXPECT_STREQ(json["profiles"][0]["unit"].GetString(), "nanoseconds");
  EXPECT_EQ(json["profiles"][0]["endValue"].GetUint64(), 76 * kMs);
}

TEST(Exporters, LeaveOutWhatNoSampleUses) {
  const Profile profile = shop_profile();
  const EventId faults{1};
  for (const std::string& text :
       {exported(write_speedscope, profile, faults), exported(write_firefox, profile, faults),
        gunzip(exported(write_pprof, profile, faults))}) {
    EXPECT_THAT(text,
                testing::AllOf(HasSubstr("save()"), Not(HasSubstr("checkout")), Not(HasSubstr("libc"))));
  }
}

TEST(Exporters, WriteAProfileWithoutSamples) {
  Profile profile = shop_profile();
  profile.samples.clear();
  EXPECT_EQ(exported(plain_folded, profile) + exported(write_perf_script, profile), "");
  EXPECT_EQ(parse_json(exported(write_speedscope, profile))["profiles"].Size(), 1U);
  EXPECT_EQ(parse_json(exported(write_firefox, profile))["threads"].Size(), 1U);
  EXPECT_THAT(gunzip(exported(write_pprof, profile)), HasSubstr("0 samples"));
  for (const bool chart : {false, true})
    EXPECT_THAT(svg_of(profile, {.chart = chart}), HasSubstr("no samples to draw"));
}

}  // namespace
}  // namespace scorch::test
