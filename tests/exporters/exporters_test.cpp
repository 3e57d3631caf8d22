#include <gmock/gmock.h>
#include <libdeflate.h>
#include <rapidcheck.h>
#include <rapidjson/document.h>

#include <cmath>
#include <map>
#include <protozero/pbf_reader.hpp>

#include "flame/layout.h"
#include "profile/example_profiles.h"
#include "scorch/base/text.h"
#include "scorch/exporters/formats.h"
#include "support/run.h"

namespace scorch::test {
namespace {

using testing::HasSubstr;
using testing::Not;

// By stack, written "root;leaf;". Each reader below gets these back from one format.
using Weights = std::map<std::string, uint64_t>;
using Writer = void (*)(const Profile&, EventId, Output&);

void plain_folded(const Profile& profile, EventId event, Output& out) { write_folded(profile, event, out); }

std::string exported(Writer write, const Profile& profile, EventId event = {}) {
  Output out;
  write(profile, event, out);
  return out.text();
}

std::string svg_of(const Profile& profile, const FlameOptions& options = {}) {
  Output out;
  write_flame_graph(profile, {}, options, out);
  return out.text();
}

Weights true_weights(const Profile& profile) {
  Weights weights;
  for (const Sample& sample : profile.samples) {
    std::string path;
    for (StackId id = sample.stack; id != StackId::Empty; id = profile.stacks[id].caller) {
      path.insert(0, std::string(profile.strings[profile.frames[profile.stacks[id].frame].function]) + ';');
    }
    if (sample.event == EventId{}) weights[path] += sample.weight;
  }
  return weights;
}

Weights read_folded(std::string_view text) {
  Weights weights;
  for (const std::string_view line : split(text, '\n')) {
    if (line.empty()) continue;
    const size_t frames = line.find(';') + 1, gap = line.rfind(' ');
    weights[std::string(line.substr(frames, gap - frames)) + ';'] +=
        parse_integer<uint64_t>(line.substr(gap + 1)).value();
  }
  return weights;
}

Weights read_perf_script(std::string_view text) {
  Weights weights;
  std::string path;
  uint64_t period = 0;
  for (const std::string_view line : split(text.substr(0, text.size() - 1), '\n')) {
    if (line.starts_with('\t')) {
      path.insert(0, std::string(line.substr(18, line.rfind(" (") - 18)) + ';');
    } else if (!line.empty()) {
      const auto words = split(trim(line), ' ');
      period = parse_integer<uint64_t>(words[words.size() - 2]).value();
    } else if (!path.empty()) {
      weights[std::exchange(path, "")] += period;
    }
  }
  return weights;
}

rapidjson::Document parse_json(const std::string& text) {
  rapidjson::Document json;
  json.Parse<rapidjson::kParseValidateEncodingFlag | rapidjson::kParseFullPrecisionFlag>(text.c_str());
  if (json.HasParseError()) fail("not JSON: {}", text);
  return json;
}

std::string path_part(const rapidjson::Value& name) {
  return std::string(name.GetString(), name.GetStringLength()) + ';';
}

Weights read_speedscope(const std::string& text) {
  const auto json = parse_json(text);
  Weights weights;
  for (const auto& thread : json["profiles"].GetArray()) {
    for (unsigned row = 0; row < thread["samples"].Size(); ++row) {
      std::string path;
      for (const auto& frame : thread["samples"][row].GetArray()) {
        path += path_part(json["shared"]["frames"][frame.GetUint()]["name"]);
      }
      weights[path] += thread["weights"][row].GetUint64();
    }
  }
  return weights;
}

Weights read_firefox(const std::string& text) {
  const auto json = parse_json(text);
  const auto& shared = json["shared"];
  Weights weights;
  for (const auto& thread : json["threads"].GetArray()) {
    const auto& samples = thread["samples"];
    for (unsigned row = 0; row < samples["length"].GetUint(); ++row) {
      std::string path;
      for (const auto* stack = &samples["stack"][row]; !stack->IsNull();
           stack = &shared["stackTable"]["prefix"][stack->GetUint()]) {
        const auto& function =
            shared["frameTable"]["func"][shared["stackTable"]["frame"][stack->GetUint()].GetUint()];
        path.insert(
            0, path_part(shared["stringArray"][shared["funcTable"]["name"][function.GetUint()].GetUint()]));
      }
      weights[path] += std::llround(samples["weight"][row].GetDouble() * 1e6);
    }
  }
  return weights;
}

std::string gunzip(const std::string& packed) {
  std::string bytes(1 << 16, '\0');
  size_t size = 0;
  libdeflate_decompressor* decompressor = libdeflate_alloc_decompressor();
  libdeflate_gzip_decompress(decompressor, packed.data(), packed.size(), bytes.data(), bytes.size(), &size);
  libdeflate_free_decompressor(decompressor);
  return bytes.substr(0, size);
}

Weights read_pprof(const std::string& packed) {
  using protozero::pbf_reader;
  const auto number = [](pbf_reader message, uint32_t field) {
    return message.next(field) ? message.get_uint64() : 0;
  };
  const std::string bytes = gunzip(packed);
  std::vector<std::string> strings;
  std::vector<pbf_reader> samples;
  std::map<uint64_t, pbf_reader> locations, functions;
  for (pbf_reader profile(bytes); profile.next();) {
    if (profile.tag() == 6) {
      strings.push_back(profile.get_string());
    } else if (profile.tag() == 2) {
      samples.push_back(profile.get_message());
    } else if (auto* table = profile.tag() == 4 ? &locations : profile.tag() == 5 ? &functions : nullptr) {
      const pbf_reader row = profile.get_message();
      (*table)[number(row, 1)] = row;
    } else {
      profile.skip();
    }
  }
  Weights weights;
  for (pbf_reader sample : samples) {
    std::string path;
    sample.next(1);
    for (const uint64_t id : sample.get_packed_uint64()) {
      for (pbf_reader location = locations.at(id); location.next(4);) {
        path.insert(0, strings.at(number(functions.at(number(location.get_message(), 1)), 2)) + ';');
      }
    }
    sample.next(2);
    weights[path] += *std::next(sample.get_packed_uint64().begin());
  }
  return weights;
}

Weights read_chart(const Profile& profile) {
  exporters::Picture picture{.strings = &profile.strings, .labels = {{}}};
  for (const Frame& frame : profile.frames) picture.labels.add({frame.function});
  exporters::add_chart_boxes(profile, {}, picture);
  Weights weights;
  std::vector<std::string> paths;
  for (const exporters::Box& box : picture.boxes) {
    paths.resize(box.depth);
    paths.push_back(
        box.depth < 2 ? "" : paths.back() + std::string(picture.name_of(picture.labels[box.label])) + ';');
    if (box.self > 0) weights[paths.back()] += box.self;
  }
  return weights;
}

uint32_t rapid_pick(uint32_t bound) { return *rc::gen::resize(100, rc::gen::inRange(0U, bound)); }

uint64_t sum_of(const Weights& weights) {
  uint64_t sum = 0;
  for (const auto& entry : weights) sum += entry.second;
  return sum;
}

TEST(Exporters, KeepTheWeightOfEveryStack) {
  setenv("RC_PARAMS", "seed=1", 0);
  EXPECT_TRUE(rc::check([] {
    const Profile profile = random_profile(rapid_pick, {"a", "ns::b<int, char>(long) const", "c d"});
    const Weights weights = true_weights(profile);
    RC_ASSERT(read_folded(exported(plain_folded, profile)) == weights);
    RC_ASSERT(read_perf_script(exported(write_perf_script, profile)) == weights);
    RC_ASSERT(read_speedscope(exported(write_speedscope, profile)) == weights);
    RC_ASSERT(read_firefox(exported(write_firefox, profile)) == weights);
    RC_ASSERT(read_pprof(exported(write_pprof, profile)) == weights);
    RC_ASSERT(read_chart(profile) == weights);
  }));
}

Profile hostile_profile() {
  uint32_t state = 1;
  Profile profile = random_profile(
      [&](uint32_t n) { return n == 40 ? 200 : (state = state * 69069 + 1) / 256 % n; }, kHostileNames);
  for (const std::string& name : kHostileNames) profile.info.command += name;
  profile.info.notes = kHostileNames;
  profile.events.at(0).name = profile.info.command;
  return profile;
}

TEST(Exporters, KeepHostileNamesAsText) {
  const Profile profile = hostile_profile();
  Weights valid;
  for (const auto& [path, weight] : true_weights(profile)) valid[valid_utf8(path)] += weight;
  EXPECT_EQ(read_speedscope(exported(write_speedscope, profile)), valid);
  EXPECT_EQ(read_firefox(exported(write_firefox, profile)), valid);

  const std::string folded = exported(plain_folded, profile), script = exported(write_perf_script, profile);
  for (const Weights& weights :
       {read_folded(folded), read_perf_script(script), read_pprof(exported(write_pprof, profile))}) {
    EXPECT_EQ(sum_of(weights), sum_of(valid));
    for (const auto& entry : weights) EXPECT_EQ(entry.first, printable(entry.first));
  }
  EXPECT_THAT(folded, HasSubstr("semi:colon"));
  EXPECT_THAT(script, testing::AllOf(Not(HasSubstr("\n#")), Not(HasSubstr("\n ")), Not(HasSubstr("\x1b"))));
}

TEST(FlameGraph, IsValidXmlWithOneScriptWhateverTheNames) {
  SKIP_WITHOUT_PROGRAM("xmllint");
  const Sandbox sandbox;
  for (const bool chart : {false, true}) {
    sandbox.write("f.svg", svg_of(hostile_profile(), {.chart = chart}));
    const Result result = sandbox.run(R"sh(xmllint --xpath 'count(//*[local-name()="script"])' f.svg)sh");
    EXPECT_EQ(std::string(trim(result.out)) + result.err, "1");
  }
}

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

TEST(FlameGraph, StatesUnitsTotalsAndQualityWithoutItsScript) {
  const std::string svg = svg_of(shop_profile());
  for (const char* part :
       {">./shop --orders 100</text>", "100.0 ms of cpu-clock; 90 samples, 95.6% complete", "peak-rss 2.5 MB",
        "<title>checkout(Cart&amp;) (50.0 ms, 50 samples, 50.00%)</title>", ">add_tax(int)</text>",
        ">kernel</text>"}) {
    EXPECT_THAT(svg, HasSubstr(part));
  }
  EXPECT_EQ(svg, svg_of(shop_profile()));
}

TEST(FlameGraph, ShortensANameToItsMostTellingPart) {
  EXPECT_EQ(exporters::fitted_name("ns::(anonymous namespace)::Table<int>::insert(std::string)", 16),
            "Table<>::insert");
  EXPECT_EQ(exporters::fitted_name("llvm::InstCombinePass::run()", 12), "InstCombine…");
  EXPECT_EQ(exporters::fitted_name("java/util/HashMap.resize", 16), "HashMap.resize");
  EXPECT_EQ(exporters::fitted_name("apply(ns::Some_long_type, char) [clone]", 12), "apply(ns::S…");
}

TEST(FlameGraph, TellsCalleesTooNarrowToDrawFromOwnTime) {
  const std::vector<exporters::Box> drawn{{.width = 100, .self = 10},
                                          {.start = 30, .width = 20, .self = 20, .depth = 1}};
  EXPECT_THAT(find_crowds(drawn, exporters::PictureKind::Graph),
              testing::ElementsAre(testing::FieldsAre(50, 40, 0), testing::FieldsAre(0, 30, 0)));
}

TEST(FlameGraph, DiffGivesAVanishedPathItsRoom) {
  DiffTree tree{.event = {"cpu-clock", Unit::Nanoseconds}};
  tree.nodes = {{{}, {4e6, 3e6}},
                {{2e6, 0}, {2e6, 0}, tree.strings.add("gone"), 0, 1},
                {{1e6, 2e6}, {1e6, 2e6}, tree.strings.add("slower"), 0, 1},
                {{1e6, 1e6}, {1e6, 1e6}, tree.strings.add("steady"), 0, 1}};
  Output out;
  write_diff_flame_graph(tree, {}, {.width = 524}, out);
  EXPECT_THAT(out.text(),
              testing::ContainsRegex("gone .2.0 ms before, 0 ns after: vanished.</title><rect x=\"12.0\" "
                                     "y=\"[0-9]+\" width=\"199.5\""));
  EXPECT_THAT(out.text(), HasSubstr("slower (1.0 ms before, 2.0 ms after: grew)"));
  EXPECT_THAT(out.text(), HasSubstr("steady (1.0 ms before, 1.0 ms after: same"));
}

}  // namespace
}  // namespace scorch::test
