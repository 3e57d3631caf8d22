// Something slow to compile: deep stacks in the parser, then a long optimisation.
#include <nlohmann/json.hpp>
#include <regex>

int main(int, char** argv) {
  return std::regex_match(nlohmann::json::parse(argv[1]).dump(), std::regex(argv[2])) ? 0 : 1;
}
