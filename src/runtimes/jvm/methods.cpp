#include "methods.h"

#include "java_names.h"
#include "packed_numbers.h"
#include "scorch/base/clock.h"

namespace scorch::runtimes::jvm {
namespace {

// A step in both bytecode index and line is one byte if it fits, or else 0xff and two numbers.
std::vector<std::pair<uint32_t, uint32_t>> read_line_table(PackedNumbers table) {
  std::vector<std::pair<uint32_t, uint32_t>> lines;
  uint32_t index = 0, line = 0;
  for (uint8_t step = table.byte(); step != 0; step = table.byte()) {
    index += step == 0xff ? table.signed_number() : step >> 3U;
    line += step == 0xff ? table.signed_number() : step & 7U;
    lines.emplace_back(index, line);
  }
  std::sort(lines.begin(), lines.end());
  return lines;
}

}  // namespace

uint32_t Method::line_at(uint32_t bytecode_index) const {
  const auto after = std::upper_bound(lines.begin(), lines.end(), std::pair{bytecode_index, UINT32_MAX});
  return after == lines.begin() ? 0 : std::prev(after)->second;
}

uint64_t Methods::pool_entry(uint64_t pool, uint16_t index) const {
  return memory_.get(pool + layout_.pool.bytes + uint64_t{index} * 8);
}

std::string Methods::symbol_text(uint64_t symbol) const {
  const auto length = memory_.get<uint16_t>(symbol + layout_.symbol.length);
  return from_modified_utf8(memory_.bytes(symbol + layout_.symbol.text, length));
}

// A class's methods are sorted by the address of their name, so namesakes are neighbours.
bool Methods::is_overloaded(uint64_t address, uint64_t klass, uint64_t name) const {
  constexpr uint16_t kBridge = 0x40;  // javac's own overload, for a generic or covariant override
  const uint64_t array = memory_.get(klass + layout_.klass.methods);
  const auto count = memory_.get<uint16_t>(array);
  const std::string methods = memory_.bytes(array + layout_.klass.methods_data, uint64_t{count} * 8);
  int own = 0;
  while (own < count && field_of(methods, own * 8ULL) != address) ++own;
  for (const int direction : {-1, 1}) {
    for (int index = own + direction; own < count && index >= 0 && index < count; index += direction) {
      const uint64_t other = field_of(methods, index * 8ULL);
      const std::string constant =
          memory_.bytes(memory_.get(other + layout_.method.constant_part), layout_.const_method.bytes);
      if (pool_entry(field_of(constant, layout_.const_method.pool),
                     field_of<uint16_t>(constant, layout_.const_method.name)) != name)
        break;
      if ((memory_.get<uint16_t>(other + layout_.method.access_flags) & kBridge) == 0) return true;
    }
  }
  return false;
}

// Loaders are listed newest first, and the three oldest are the boot, platform and application loaders.
bool Methods::is_built_in(uint64_t loader) {
  constexpr int kBuiltIn = 3, kMostHops = 64;
  if (const auto found = built_in_loaders_.find(loader); found != built_in_loaders_.end())
    return found->second;
  const auto is_ordinary = [&](uint64_t data) {
    return memory_.get<uint8_t>(data + layout_.loader.is_for_one_class) == 0;
  };
  int count = 0;
  uint64_t older = loader;
  for (int hops = 0; older != 0 && hops < kMostHops && count <= kBuiltIn; ++hops) {
    count += is_ordinary(older) ? 1 : 0;
    older = memory_.get(older + layout_.loader.older);
  }
  const bool answer = loader != 0 && older == 0 && count <= kBuiltIn && is_ordinary(loader);
  return built_in_loaders_[loader] = answer;
}

Method Methods::read(uint64_t address) {
  const auto& offsets = layout_.const_method;
  const uint64_t constant_at = memory_.get(address + layout_.method.constant_part);
  const std::string constant = memory_.bytes(constant_at, offsets.bytes);
  const uint64_t pool = field_of(constant, offsets.pool);
  const uint64_t klass = memory_.get(pool + layout_.pool.holder);
  const std::string holder = symbol_text(memory_.get(klass + layout_.klass.name));
  const uint64_t name = pool_entry(pool, field_of<uint16_t>(constant, offsets.name));

  Method method{.name = class_name(holder) + "." + symbol_text(name),
                .is_call_adapter = is_call_adapter(holder),
                .is_permanent = is_built_in(memory_.get(klass + layout_.klass.loader)),
                .code_begin = constant_at + offsets.bytes,
                .code_size = field_of<uint16_t>(constant, offsets.code_size)};
  if (is_overloaded(address, klass, name))
    method.name +=
        parameter_list(symbol_text(pool_entry(pool, field_of<uint16_t>(constant, offsets.signature))));
  const uint64_t owner = layout_.klass.source_file_is_in_pool ? pool : klass;
  if (const auto file = memory_.get<uint16_t>(owner + layout_.klass.source_file);
      file != 0 && file < memory_.get<uint32_t>(pool + layout_.pool.length))
    method.file = source_path(holder, symbol_text(pool_entry(pool, file)));

  constexpr uint8_t kHasLineTable = 1;
  if ((field_of<uint8_t>(constant, offsets.flags) & kHasLineTable) != 0) {
    const uint64_t end = constant_at + uint64_t{field_of<uint32_t>(constant, offsets.size_words)} * 8;
    const uint64_t table = method.code_begin + method.code_size;
    method.lines = read_line_table({memory_.bytes(table, end - table), layout_});
  }
  return method;
}

const Methods::Known& Methods::check(uint64_t address, uint64_t time_ns) {
  if (const auto found = known_.find(address); found != known_.end()) {
    Known& known = found->second;
    const uint64_t unloaded_ns = unloading_.quiet_since(time_ns);
    // Short of unloading, only an agent that redefines a class frees a method, and its bytecodes then move.
    if ((known.method->is_permanent || unloaded_ns <= known.alive_ns) &&
        memory_.get(address + layout_.method.constant_part) + layout_.const_method.bytes ==
            known.method->code_begin) {
      known.tenure.checked_ns = std::max(known.tenure.checked_ns, unloading_.read_ns());
      return known;
    }
  }
  const uint64_t before_ns = now_ns();
  auto method = std::make_shared<const Method>(read(address));
  // Even the same method may have been unloaded, and loaded again after another had its place.
  const Tenure tenure{unloading_.quiet_since(now_ns()), before_ns};
  return known_[address] = {std::move(method), tenure, time_ns};
}

std::shared_ptr<const Method> Methods::at(uint64_t address, uint64_t time_ns) {
  const auto found = known_.find(address);
  const Known* known = found != known_.end() ? &found->second : nullptr;
  try {
    if (known == nullptr || time_ns > known->tenure.checked_ns) known = &check(address, time_ns);
  } catch (const Error&) {
    if (known == nullptr || !known->tenure.is_recent(time_ns)) return nullptr;
  }
  return time_ns >= known->tenure.since_ns ? known->method : nullptr;
}

}  // namespace scorch::runtimes::jvm
