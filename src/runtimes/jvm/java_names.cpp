#include "java_names.h"

#include <algorithm>

#include "scorch/base/text.h"

namespace scorch::runtimes::jvm {
namespace {

constexpr std::string_view kLambdaMark = "$$Lambda";

std::string_view primitive_name(char code) {
  constexpr std::string_view kCodes = "BCDFIJSZ";
  constexpr std::string_view kNames[] = {"byte", "char", "double", "float",
                                         "int",  "long", "short",  "boolean"};
  const size_t index = kCodes.find(code);
  return index < kCodes.size() ? kNames[index] : "?";
}

}  // namespace

std::string class_name(std::string_view internal_name) {
  std::string name{internal_name.substr(0, internal_name.rfind("+0x"))};
  if (const size_t mark = name.rfind(kLambdaMark); mark != std::string::npos) {
    const size_t end = mark + kLambdaMark.size();
    if (name.find_first_not_of("$0123456789", end) == std::string::npos) name.resize(end);
  }
  std::replace(name.begin(), name.end(), '/', '.');
  return name;
}

std::string parameter_list(std::string_view descriptor) {
  std::string list;
  size_t dimensions = 0;
  for (size_t at = 1; at < descriptor.size() && descriptor[at] != ')'; ++at) {
    if (descriptor[at] == '[') {
      ++dimensions;
      continue;
    }
    if (!list.empty()) list += ", ";
    if (descriptor[at] == 'L') {
      const size_t end = std::min(descriptor.find(';', at), descriptor.size());
      list += base_name(descriptor.substr(at + 1, end - at - 1));
      at = end;
    } else {
      list += primitive_name(descriptor[at]);
    }
    for (; dimensions > 0; --dimensions) list += "[]";
  }
  return "(" + list + ")";
}

std::string source_path(std::string_view internal_class_name, std::string_view source_file) {
  if (source_file.empty()) return {};
  return std::string{internal_class_name.substr(0, internal_class_name.rfind('/') + 1)}.append(source_file);
}

bool is_call_adapter(std::string_view internal_name) {
  const std::string name = class_name(internal_name);
  return name.ends_with(kLambdaMark) || name.starts_with("java.lang.invoke.LambdaForm$") ||
         (name.starts_with("java.lang.invoke.") && name.ends_with("$Holder"));
}

std::string from_modified_utf8(std::string_view text) {
  std::string result;
  for (size_t at = 0; at < text.size(); ++at) {
    const auto byte = [&](size_t index) -> unsigned { return static_cast<uint8_t>(text[at + index]); };
    if (text.size() - at < 6 || byte(0) != 0xed || byte(1) >> 4 != 0xa || byte(3) != 0xed ||
        byte(4) >> 4 != 0xb) {
      result += text[at];
      continue;
    }
    const unsigned point =
        0x10000 + ((byte(1) & 0xf) << 16 | (byte(2) & 0x3f) << 10 | (byte(4) & 0xf) << 6 | (byte(5) & 0x3f));
    result += static_cast<char>(0xf0 | point >> 18);
    for (const int shift : {12, 6, 0}) result += static_cast<char>(0x80 | (point >> shift & 0x3f));
    at += 5;
  }
  return valid_utf8(result);
}

}  // namespace scorch::runtimes::jvm
