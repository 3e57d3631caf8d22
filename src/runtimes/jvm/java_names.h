#pragma once

#include <string>
#include <string_view>

// From the spellings of class files to those of Java source.
namespace scorch::runtimes::jvm {

// "com.shop.Ledger" for "com/shop/Ledger". A class made at run time loses its address and serial number,
// which differ between runs.
std::string class_name(std::string_view internal_name);

// "(int, String[])" for "(I[Ljava/lang/String;)V".
std::string parameter_list(std::string_view descriptor);

// "com/shop/Ledger.java": class files do not record the folder, but by convention it is the package's.
std::string source_path(std::string_view internal_class_name, std::string_view source_file);

// Whether the class only passes on calls to lambdas and method handles. Java's own traces leave these out.
bool is_call_adapter(std::string_view internal_name);

// Class files write NUL in two bytes, and a character above U+FFFF as a pair of surrogates.
std::string from_modified_utf8(std::string_view text);

}  // namespace scorch::runtimes::jvm
