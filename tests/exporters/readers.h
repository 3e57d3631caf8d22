#pragma once

#include <rapidjson/document.h>

#include <map>
#include <string>

#include "profile/example_profiles.h"
#include "scorch/exporters/flame_graph.h"
#include "scorch/exporters/formats.h"

namespace scorch::test {

using Writer = void (*)(const Profile&, EventId, Output&);

void plain_folded(const Profile& profile, EventId event, Output& out);
std::string exported(Writer write, const Profile& profile, EventId event = {});
std::string svg_of(const Profile& profile, const FlameOptions& options = {});
Profile hostile_profile();

rapidjson::Document parse_json(const std::string& text);
std::string gunzip(const std::string& packed);

// By stack, written "root;leaf;". Each reader gets these back from one format, without the code that wrote
// it.
using Weights = std::map<std::string, uint64_t>;

// In these two, a thread's name is a frame.
Weights read_folded(std::string_view text);
Weights read_svg(std::string_view text);

Weights read_perf_script(std::string_view text);
Weights read_speedscope(const std::string& text);
Weights read_firefox(const std::string& text);
Weights read_pprof(const std::string& packed);

}  // namespace scorch::test
