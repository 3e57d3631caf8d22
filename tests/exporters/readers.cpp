#include "readers.h"

#include <absl/strings/escaping.h>
#include <libdeflate.h>
#include <protozero/pbf_reader.hpp>

#include <cmath>

#include "scorch/base/byte_cursor.h"
#include "scorch/base/text.h"

namespace scorch::test {

namespace {

std::string path_part(const rapidjson::Value& name) {
  return std::string(name.GetString(), name.GetStringLength()) + ';';
}

std::vector<uint64_t> read_runs(ByteCursor& in, size_t count) {
  std::vector<uint64_t> column;
  while (column.size() < count) {
    const uint64_t value = in.varint();
    column.insert(column.end(), in.varint(), value);
  }
  return column;
}

std::vector<uint64_t> read_first_uses(ByteCursor& in, size_t count) {
  std::vector<uint64_t> column(count);
  uint64_t seen = 0;
  for (uint64_t& value : column) {
    const uint64_t stored = in.varint();
    value = stored == 0 ? seen++ : stored - 1;
  }
  return column;
}

}  // namespace

void plain_folded(const Profile& profile, EventId event, Output& out) { write_folded(profile, event, out); }

std::string exported(Writer write, const Profile& profile, EventId event) {
  Output out;
  write(profile, event, out);
  return out.text();
}

std::string svg_of(const Profile& profile, const FlameOptions& options) {
  Output out;
  write_flame_graph(profile, {}, options, out);
  return out.text();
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

Weights read_folded(std::string_view text) {
  Weights weights;
  for (const std::string_view line : split(text, '\n')) {
    if (line.empty()) continue;
    const size_t gap = line.rfind(' ');
    const std::string path(line.substr(0, gap));
    weights[path == "[unknown]" ? "" : path + ';'] += parse_integer<uint64_t>(line.substr(gap + 1)).value();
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
      const std::string_view before_event = words[words.size() - 2];
      period = before_event.ends_with(':') ? 1 : parse_integer<uint64_t>(before_event).value();
    } else if (period > 0) {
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
      weights[path] += std::llround(samples["weight"][row].GetDouble() *
                                    (samples["weightType"] == "tracing-ms" ? 1e6 : 1));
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
    for (pbf_reader ids = sample; ids.next(1);) {
      for (const uint64_t id : ids.get_packed_uint64()) {
        for (pbf_reader location = locations.at(id); location.next(4);) {
          path.insert(0, strings.at(number(functions.at(number(location.get_message(), 1)), 2)) + ';');
        }
      }
    }
    sample.next(2);
    const auto values = sample.get_packed_uint64();
    weights[path] += std::vector(values.begin(), values.end()).back();
  }
  return weights;
}

// From the data that the viewer's script unpacks.
Weights read_svg(std::string_view text) {
  text.remove_prefix(text.find('>', text.find("<metadata")) + 1);
  std::string packed;
  absl::Base64Unescape(std::string(text.substr(0, text.find('<'))), &packed);
  const std::string bytes = gunzip(packed);
  ByteCursor in(as_bytes(bytes));
  const size_t boxes = in.varint();
  const auto labels = read_first_uses(in, boxes);
  enum { kRise, kGap, kWidth, kSelf, kFirstFigure, kSecondFigure, kColumns };
  std::vector<uint64_t> columns[kColumns];
  for (auto& column : columns) column = read_runs(in, boxes);
  const size_t label_count = in.varint();
  const auto texts = read_first_uses(in, 3 * label_count);
  read_runs(in, label_count);  // lines
  read_runs(in, label_count);  // colours
  const auto settings_and_strings = split(as_text(in.rest()), '\n');

  Weights weights;
  std::vector<std::string> paths;
  std::vector<uint64_t> room_left{columns[kWidth][0]};
  for (size_t box = 0; box < boxes; ++box) {
    paths.resize(paths.size() - columns[kRise][box]);
    room_left.resize(paths.size() + 1);
    if (__builtin_sub_overflow(room_left.back(), columns[kWidth][box], &room_left.back()))
      fail("box {} is too wide", box);
    room_left.push_back(columns[kWidth][box] - columns[kSelf][box]);
    const std::string name(settings_and_strings.at(1 + texts[3 * labels[box]]));
    paths.push_back(box == 0 ? "" : paths.back() + name + ';');
    if (columns[kSelf][box] > 0) weights[paths.back()] += columns[kSelf][box];
  }
  return weights;
}

}  // namespace scorch::test
