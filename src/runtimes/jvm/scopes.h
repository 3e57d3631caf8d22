#pragma once

#include "code_cache.h"
#include "scorch/unwind/generated_code.h"

namespace scorch::runtimes::jvm {

// The scope recorded for exactly this address in a compiled method, as an offset in its scopes; else 0.
uint32_t scope_at(const Blob& blob, uint64_t pc);

// The compilers record scopes only at calls and safepoints. This is the likeliest for any other address, or
// 0.
uint32_t scope_near(const Blob& blob, uint64_t pc, unwind::GeneratedCode& code);

// The methods of a scope, innermost first. Scope 0 is the compiled method alone. Throws if it cannot be read.
std::vector<Position> read_scope(const Blob& blob, uint32_t scope, const TargetReader& memory,
                                 const Layout& layout, Methods& methods, uint64_t time_ns);

}  // namespace scorch::runtimes::jvm
