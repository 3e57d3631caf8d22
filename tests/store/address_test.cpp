#include "scorch/store/address.h"

#include <gmock/gmock.h>

#include "scorch/base/error.h"
#include "scorch/profile/builder.h"
#include "slice_labels.h"

namespace scorch::store {
namespace {

using testing::ElementsAre;

TEST(Address, HasDefaultPortsAndItsOwnTermsWin) {
  EXPECT_EQ(parse_url("clickhouse://db/profiles/").text(), "clickhouse://db:8123/profiles");
  EXPECT_EQ(parse_url("clickhouses://[::1]/p").text(), "clickhouses://[::1]:8443/p");
  const Query query = parse_url("clickhouse://db:1/p?release=a%26b%40&since=2026-03-01T14:30Z",
                                {{{"release", "x"}, {"service", "web"}}, 5})
                          .query;
  EXPECT_EQ(query, (Query{{{"service", "web"}, {"release", "a&b@"}}, 1'772'375'400}));
}

TEST(Address, IsRefusedWithoutRepeatingAPassword) {
  for (const char* url :
       {"clickhouse://ann:hunter2@db/p", "clickhouse://db/p?password=hunter2", "http://ann:hunter2@db/p",
        "clickhouse://db", "clickhouse://:1/p", "clickhouse://db:70000/p", "clickhouse://db/a`b",
        "clickhouse://db/p/q", "clickhouse://db/p?since=1h&until=2h", "clickhouse://db/p?web"}) {
    try {
      parse_url(url);
      ADD_FAILURE() << url;
    } catch (const UsageError& error) {
      EXPECT_THAT(error.what(), testing::Not(testing::HasSubstr("hunter2")));
    }
  }
}

TEST(Time, IsAnAgeOrADate) {
  EXPECT_EQ(parse_time("0s") - parse_time("1w1d1h30m5s"), 8 * 86'400U + 5405);
  EXPECT_EQ(parse_time("2026-03-01 15:30:00+01:00"), 1'772'375'400U);
  EXPECT_EQ(parse_time("2026-03-01 14:30") - parse_time("2026-03-01"), 52'200U);
  EXPECT_EQ(parse_time(time_text(1'772'375'400)), 1'772'375'400U);
  for (const char* text : {"", "5", "h", "1x", "-1h", "2026-02-30", "yesterday"})
    EXPECT_THROW(parse_time(text), UsageError) << text;
}

TEST(Labels, ComeFromTheHostTheProcessAndItsControlGroup) {
  const auto labels_in = [](const std::string& cgroup, std::vector<Label> own = {}) {
    ProfileBuilder builder;
    const Thread thread{.process_name = builder.intern("app"), .cgroup = builder.intern(cgroup)};
    builder.profile().info = {.host = "h1", .labels = std::move(own)};
    return labels_for(builder.profile(), thread);
  };
  const std::string id = "0123456789ab" + std::string(52, 'c');
  EXPECT_THAT(labels_in("/system.slice/web.service"),
              ElementsAre("unit=web.service", "process=app", "host=h1"));
  EXPECT_THAT(labels_in("/user.slice/user@1.service/app.slice/x.service"),
              testing::Contains("unit=x.service"));
  for (const std::string& cgroup : {"/system.slice/docker-" + id + ".scope", "/kubepods/pod1/" + id,
                                    "/machine.slice/libpod-" + id + ".scope/container"})
    EXPECT_THAT(labels_in(cgroup), ElementsAre("process=app", "container=0123456789ab", "host=h1"));
  EXPECT_THAT(labels_in("/", {{"service", "web"}, {"host", "h2"}, {std::string(kSliceLabel), "p.000001"}}),
              ElementsAre("host=h2", "service=web", "process=app"));
}

}  // namespace
}  // namespace scorch::store
