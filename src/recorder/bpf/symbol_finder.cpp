#include "symbol_finder.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include <cstring>

#include "library_options.h"
#include "sampler.h"
#include "scorch/base/numbers.h"
#include "scorch/base/text.h"
#include "symbols.bpf.o.h"

namespace scorch::recorder::bpf {

std::optional<SymbolFinder> SymbolFinder::load() {
  try {
    require_bpf_privilege();
    Object object = open_object(&scorch_bpf_symbols, &scorch_bpf_symbols_end);
    if (::bpf_object__load(object.get()) != 0) return std::nullopt;
    return SymbolFinder(std::move(object));
  } catch (const SamplerUnavailable&) {
    return std::nullopt;
  }
}

std::optional<capture::KernelSymbol> SymbolFinder::find(uint64_t address) {
  query_ = {address};
  bpf_test_run_opts run;
  clear_options(run);
  run.ctx_in = &query_;
  run.ctx_size_in = sizeof query_;
  ::bpf_prog_test_run_opts(::bpf_program__fd(::bpf_object__next_program(object_.get(), nullptr)), &run);
  return parse_symbol({query_.text, ::strnlen(query_.text, sizeof query_.text)}, address);
}

std::optional<capture::KernelSymbol> parse_symbol(std::string_view text, uint64_t address) {
  const auto take_until = [&text](std::string_view separator) {
    const std::string_view field = text.substr(0, text.find(separator));
    text.remove_prefix(std::min(field.size() + separator.size(), text.size()));
    return field;
  };
  const std::string_view name = take_until("+0x");
  const auto offset = parse_integer<uint64_t>(take_until("/0x"), 16);
  const auto size = parse_integer<uint64_t>(take_until(" ["), 16);
  if (!offset || !size) return std::nullopt;
  return capture::KernelSymbol{address - *offset, *size, name, take_until("]")};
}

}  // namespace scorch::recorder::bpf
