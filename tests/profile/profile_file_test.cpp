#include "scorch/profile/profile_file.h"

#include <gmock/gmock.h>
#include <rapidcheck.h>
#include <sys/resource.h>

#include "example_profiles.h"
#include "scorch/base/files.h"
#include "scorch/profile/quality.h"
#include "scorch/profile/weight_text.h"
#include "sections.h"
#include "support/run.h"

namespace scorch::test {
namespace {

using testing::HasSubstr;

std::string file_of(const Profile& profile) {
  Output out;
  write_profile(profile, out);
  return out.text();
}

std::string refusal_of(const std::string& file) {
  try {
    read_profile(as_bytes(file));
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

TEST(ProfileFile, KeepsAnyProfile) {
  setenv("RC_PARAMS", "seed=1", 0);
  EXPECT_TRUE(rc::check([] {
    const Profile profile =
        random_profile([](uint32_t n) { return *rc::gen::inRange(0U, n); }, kHostileNames);
    RC_ASSERT(read_profile(as_bytes(file_of(profile))) == profile);
  }));
}

TEST(ProfileFile, KeepsExtremeValuesAndTablesOfManySections) {
  Profile profile = shop_profile();
  profile.threads.add({-1, INT32_MAX});
  profile.frames.add({UINT64_MAX, profile.strings.add(std::string(3'000'000, 'x')), {}, {}, UINT32_MAX});
  for (uint32_t row = 0; row < 40'000; ++row) {
    profile.strings.add(std::to_string(row));
    const StackId stack = profile.stacks.add({static_cast<StackId>(row), FrameId{}});
    profile.samples.push_back(
        {UINT64_MAX - 40'000 + row, uint64_t{row % 2} << 40, ThreadId{}, stack, UINT32_MAX});
  }
  EXPECT_TRUE(read_profile(as_bytes(file_of(profile))) == profile);
  EXPECT_TRUE(read_profile(as_bytes(file_of({}))) == Profile{});
}

TEST(ProfileFile, KeepsProcessesWakeupsAndLabels) {
  Profile profile = shop_profile();
  const StringId text = profile.strings.add("cc1plus parser.cpp");
  const ThreadId thread = profile.threads.add({7, 8, {}, {}, 6, text, StringId{1}, 5, 90});
  profile.frames.add({.function = text, .kind = FrameKind::JavaScript, .defined_in = text, .runtime = true});
  profile.frames.add({.function = text, .kind = FrameKind::Waiting, .wait = WaitKind::Disk});
  profile.wakeups = {{10, thread, ThreadId{}, StackId{2}}, {20, ThreadId{1}, thread, StackId{3}}};
  profile.info.labels = {{"service", "web"}};
  profile.info.later_runs_ns = {30, 60};
  EXPECT_TRUE(read_profile(as_bytes(file_of(profile))) == profile);
}

TEST(ProfileFile, StillReadsVersion1) {
  const std::string file = read_file(source_path("tests/profile/version1.data")).value();
  EXPECT_TRUE(is_profile_file(as_bytes(file)));
  EXPECT_TRUE(read_profile(as_bytes(file)) == shop_profile());
}

TEST(ProfileFile, RefusesANewerVersion) {
  std::string file = file_of(shop_profile());
  file[profile_file::kMagic.size()] = profile_file::kVersion + 1;
  EXPECT_TRUE(is_profile_file(as_bytes(file)));
  EXPECT_THAT(refusal_of(file), HasSubstr("format version " + std::to_string(profile_file::kVersion + 1)));
}

TEST(ProfileFile, SkipsUnknownSectionsAndColumns) {
  const std::string file = file_of(shop_profile());
  auto sections = profile_file::read_sections(as_bytes(file));
  const std::string longer = profile_file::compress(profile_file::decompress(sections.back().frame) + "more");
  sections.back().frame = as_bytes(longer);
  sections.insert(sections.begin() + 2, {profile_file::Tag{200}, 1, as_bytes(longer)});
  Output out;
  profile_file::write_sections(sections, out);
  EXPECT_TRUE(read_profile(as_bytes(out.text())) == shop_profile());
}

TEST(ProfileFile, NeverMisreadsACutOrFlippedFile) {
  const Profile profile = shop_profile();
  const std::string file = file_of(profile);
  for (size_t at = 0; at < file.size(); ++at) {
    EXPECT_NE(refusal_of(file.substr(0, at)), "") << at;
    std::string flipped = file;
    flipped[at] = static_cast<char>(flipped[at] ^ 1 << at % 8);
    EXPECT_TRUE(!refusal_of(flipped).empty() || read_profile(as_bytes(flipped)) == profile) << at;
  }
  EXPECT_THAT(refusal_of(file + file), HasSubstr("scorch merge"));
}

TEST(ProfileFile, RefusesBrokenInvariants) {
  const auto refusal_after = [](void (*spoil)(Profile&)) {
    Profile profile = shop_profile();
    spoil(profile);
    return refusal_of(file_of(profile));
  };
  EXPECT_THAT(refusal_after([](Profile& p) { p.frames.pop_back(); }), HasSubstr("out of range"));
  EXPECT_THAT(refusal_after([](Profile& p) { p.threads.clear(); }), HasSubstr("out of range"));
  EXPECT_THAT(refusal_after([](Profile& p) { p.events.pop_back(); }), HasSubstr("out of range"));
  EXPECT_THAT(refusal_after([](Profile& p) { p.samples[0].end = StackEnd::Count; }),
              HasSubstr("out of range"));
  EXPECT_THAT(refusal_after([](Profile& p) { p.stacks.at(2).caller = StackId{2}; }),
              HasSubstr("calls itself"));
  EXPECT_THAT(refusal_after([](Profile& p) { p.samples[0].time_ns = 9 * kMs; }), HasSubstr("time order"));
  EXPECT_THAT(refusal_after([](Profile& p) { p.samples[0].weight = UINT64_MAX; }), HasSubstr("64 bits"));
}

TEST(ProfileFile, SpendsNoMemoryOnRowsThatAreOnlyClaimed) {
  using namespace profile_file;
  const std::string empty = file_of({});
  const auto peak_kb = [] {
    rusage usage{};
    ::getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
  };
  const auto claiming = [&](Tag tag, size_t count, size_t rows, size_t bytes) {
    const std::string zeros = compress(std::string(bytes, '\0'));
    std::vector<Section> sections = read_sections(as_bytes(empty));
    sections.insert(sections.end(), count, {tag, rows, as_bytes(zeros)});
    Output out;
    write_sections(sections, out);
    return out.text();
  };
  const long before_kb = peak_kb();
  EXPECT_THAT(refusal_of(claiming(Tag::Samples, 64, 1 << 20, 1 << 20)), HasSubstr("the limit is 65536"));
  EXPECT_THAT(refusal_of(claiming(Tag::Samples, 4096, 1 << 14, 1 << 17)), HasSubstr("out of range"));
  EXPECT_THAT(refusal_of(claiming(Tag::Frames, 64, 1, 1 << 20)), HasSubstr("too large for its rows"));
  EXPECT_THAT(refusal_of(claiming(Tag::Strings, 256, 1 << 20, 1 << 20)), HasSubstr("names repeat"));
  EXPECT_THAT(refusal_of(claiming(Tag::Strings, 4097, 1, 1 << 20)),
              HasSubstr("names are over the limit of 4 GiB"));
  EXPECT_LT(peak_kb() - before_kb, 1'000'000) << "the rows claimed would take over 2 GB";
}

TEST(Quality, CountsSamplesAndNotOtherWeight) {
  const Quality quality = measure_quality(shop_profile(), EventId{});
  EXPECT_DOUBLE_EQ(*quality.cut_stacks, 4.0 / 90);
  EXPECT_DOUBLE_EQ(*quality.named_frames, 251.0 / 255);
  EXPECT_EQ(quality_line(quality),
            "90 samples, 95.6% complete stacks (11.1% inferred), 98.4% named frames, 2 lost records, 5.3% "
            "unsampled");
  EXPECT_EQ(measure_quality(shop_profile()).samples, 93U);
}

TEST(Quality, ClaimsNothingThatTheSourceDoesNotSay) {
  Profile profile = shop_profile();
  profile.info = {};
  profile.samples.resize(4);
  profile.samples[0].end = StackEnd::Unknown;
  EXPECT_THAT(quality_line(measure_quality(profile)), HasSubstr("75.0% complete stacks, 25.0% not known"));
  profile.samples.resize(1);
  EXPECT_EQ(quality_line(measure_quality(profile)),
            "1 sample, stack completeness not known, 100% named frames");
  EXPECT_EQ(quality_line(measure_quality({})), "0 samples");
}

TEST(WeightText, UsesTheTrueUnit) {
  EXPECT_EQ(weight_text({"cpu-clock", Unit::Nanoseconds}, 12'345'678), "12.3 ms");
  EXPECT_EQ(weight_text({"cycles"}, 1234), "1,234 cycles");
  const Event fractional{.unit = Unit::Samples, .decimals = 3};
  EXPECT_EQ(weight_text(fractional, 1'234'050), "1,234.05 samples");
  EXPECT_EQ(weight_text(fractional, 1000), "1 sample");
  EXPECT_EQ(weight_number(fractional, UINT64_MAX), "18446744073709551.615");
  EXPECT_EQ(totals_line(shop_profile().totals), "wall-time 100.0 ms, peak-rss 2.5 MB");
  EXPECT_EQ(share_text(0.9999) + share_text(1) + share_text(0.0001), ">99.9%100%<0.1%");
}

}  // namespace
}  // namespace scorch::test
