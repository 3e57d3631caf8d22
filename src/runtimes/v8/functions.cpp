#include "functions.h"

#include <algorithm>

#include "scorch/base/text.h"

namespace scorch::runtimes::v8 {
namespace {

// These are the same in every known version.
constexpr uint32_t kScriptSource = 8, kScriptName = 16, kScriptLineOffset = 24, kScriptId = 64,
                   kScriptFunctions = 88;
constexpr uint32_t kSharedData = 8;

constexpr uint32_t kLongestSource = 256 << 20;
constexpr size_t kMostRemembered = 1 << 18;
constexpr size_t kMostScripts = 1 << 15;

// An ES module is named by its URL.
std::string path_of(std::string_view name) {
  if (!name.starts_with("file:///")) return std::string{name};
  name = name.substr(7, name.find_first_of("?#") - 7);
  std::string path;
  for (size_t i = 0; i < name.size(); ++i) {
    const auto escaped = name[i] == '%' ? parse_integer<uint8_t>(name.substr(i + 1, 2), 16) : std::nullopt;
    path.push_back(escaped ? static_cast<char>(*escaped) : name[i]);
    if (escaped) i += 2;
  }
  return path;
}

std::vector<uint32_t> find_line_starts(Heap& heap, Tagged source) {
  std::vector<uint32_t> starts{0};
  uint32_t count = 0;
  const bool whole = heap.for_each_piece(source, kLongestSource, [&](Bytes piece, unsigned width) {
    const std::string_view text = as_text(piece);
    for (size_t at = text.find('\n'); at != text.npos; at = text.find('\n', at + 1))
      if (width == 1 || (at % 2 == 0 && text[at + 1] == 0)) starts.push_back(count + at / width + 1);
    count += piece.size() / width;
  });
  return whole ? starts : std::vector<uint32_t>{};
}

}  // namespace

uint32_t Script::line_of(int32_t character) const {
  if (character < 0 || line_starts.empty()) return 0;
  const int64_t line =
      std::ranges::upper_bound(line_starts, static_cast<uint32_t>(character)) - line_starts.begin();
  return static_cast<uint32_t>(std::max<int64_t>(line + lines_before, 0));
}

std::shared_ptr<const Script> Functions::script_at(Tagged object) {
  if (heap_.type_of(object) && !heap_.is(object, heap_.layout().script) && heap_.layout().offsets.major < 12)
    object = heap_.field(object, 24);  // a debugger's DebugInfo stands in between
  if (!heap_.is(object, heap_.layout().script)) return nullptr;
  const Tagged name = heap_.field(object, kScriptName), source = heap_.field(object, kScriptSource);
  const auto text = heap_.is_string(name) ? heap_.utf8(name)
                    : heap_.type_of(name) ? std::optional{""}
                                          : std::nullopt;
  if (!text) return nullptr;
  if (scripts_.size() > kMostScripts) scripts_.clear();
  auto& script = scripts_[{*text, heap_.field(object, kScriptId), heap_.string_length(source)}];
  if (!script)
    script = std::make_shared<Script>(
        Script{path_of(*text), small_integer(heap_.field(object, kScriptLineOffset))});
  if (script->line_starts.empty()) script->line_starts = find_line_starts(heap_, source);
  script->last_seen_at = object;
  return script;
}

// Once a function has been compiled, its name is in its ScopeInfo, after those of its variables. Then come a
// number, the name inferred from where it was assigned, and before V8 13, its position.
bool Functions::read_name(Tagged scope, Function& function) {
  if (!heap_.is(scope, heap_.layout().scope)) return false;
  const bool position_first = heap_.layout().offsets.scope_starts_with_position;
  const uint64_t variables = static_cast<uint32_t>(small_integer(heap_.field(scope, 24)));
  constexpr uint64_t kNamesInATableFrom = 75;
  const uint64_t at =
      (position_first ? 48 : 32) + 8 * (variables + (variables < kNamesInATableFrom ? variables : 1));
  for (const Tagged name : {heap_.field(scope, at), heap_.field(scope, at + 16)}) {
    if (!function.name.empty() || !is_object(name)) continue;
    if (!heap_.type_of(name)) return false;
    function.name = heap_.utf8(name).value_or("");
  }
  const bool has_inferred_name = is_object(heap_.field(scope, at + 16));  // top-level code has none
  const Tagged start = heap_.field(scope, position_first ? 32 : at + (has_inferred_name ? 24 : 16));
  function.first_line = is_object(start) ? 0 : function.script->line_of(small_integer(start));
  return true;
}

FunctionPtr Functions::of_shared(Tagged shared) {
  shared = address_of(shared) + 1;
  if (functions_.size() > kMostRemembered) functions_.clear();
  auto& known = functions_[shared];
  if (std::exchange(known.round, heap_.round()) == heap_.round()) return known.value;
  // Memory that has gone, with its page or its process, has not been used for anything else.
  if (heap_.field(shared, 0) == 0) return known.value;

  const Layout::Offsets& offsets = heap_.layout().offsets;
  const Tagged scope = heap_.field(shared, offsets.shared_name),
               script = heap_.field(shared, offsets.shared_script);
  // The word after the counts has the function's number within its script.
  const std::array<uint64_t, 4> identity{scope, script,
                                         heap_.field<uint32_t>(shared, offsets.shared_script + 20),
                                         heap_.field(script, kScriptId)};
  if (known.value && (identity == known.identity || heap_.field(script, 0) == 0)) return known.value;
  Function function{.script = heap_.is(shared, heap_.layout().shared) ? script_at(script) : nullptr};
  known.identity = identity;
  known.value =
      function.script && read_name(scope, function) ? std::make_shared<Function>(function) : nullptr;
  return known.value;
}

Tagged Functions::shared_of(Tagged closure) {
  // The closure's own map is no test: its old copy keeps its fields after it has moved.
  const Tagged shared = is_object(closure) ? heap_.field(closure, heap_.layout().function_shared) : 0;
  return heap_.is(shared, heap_.layout().shared) ? shared : 0;
}

Tagged Functions::bytecode_in(Tagged data) {
  const Layout& layout = heap_.layout();
  if (heap_.is(data, layout.code)) data = heap_.field(data, layout.offsets.code_data);
  if (heap_.is(data, layout.interpreter_data)) data = heap_.field(data, 8);
  return heap_.is(data, layout.bytecode) ? data : 0;
}

Tagged Functions::bytecode_of(Tagged shared) {
  return heap_.is(shared, heap_.layout().shared) ? bytecode_in(heap_.field(shared, kSharedData)) : 0;
}

// Nothing leads from bytecode to its function, but a script lists all of its own.
Tagged Functions::search_for(Tagged bytecode) {
  const auto found = [&] {
    const auto known = shared_by_bytecode_.find(bytecode);
    return known != shared_by_bytecode_.end() && bytecode_of(known->second) == bytecode ? known->second : 0;
  };
  if (found() != 0 || heap_.round() < next_search_round_) return found();
  shared_by_bytecode_.clear();
  uint64_t visited = 0;
  for (const auto& [key, script] : scripts_) {
    if (!heap_.is(script->last_seen_at, heap_.layout().script)) continue;
    const Tagged list = heap_.field(script->last_seen_at, kScriptFunctions);
    for (uint32_t i = 0, count = heap_.length(list); i < count && visited < kMostRemembered; ++i, ++visited) {
      const Tagged shared = heap_.field(list, 16 + 8ULL * i) & ~2ULL;
      if (const Tagged its = bytecode_of(shared)) shared_by_bytecode_[its] = shared;
    }
  }
  // Searching costs no more than some two thousand objects a round.
  next_search_round_ = heap_.round() + 1 + visited / 2048;
  return found();
}

std::shared_ptr<const Bytecode> Functions::of_bytecode(Tagged bytecode, Tagged shared, bool search) {
  if (!is_object(bytecode)) return nullptr;
  if (bytecodes_.size() > kMostRemembered) bytecodes_.clear();
  if (const auto known = bytecodes_.find(bytecode); known != bytecodes_.end()) {
    const RememberedBytecode& old = known->second;
    // A process that is ending gives up its pages one by one.
    if (old.round == heap_.round() || heap_.field(bytecode, 0) == 0 ||
        (shared == 0 && heap_.field(old.shared, 0) == 0))
      return old.value;
  }
  if (!heap_.is(bytecode, heap_.layout().bytecode)) return nullptr;

  RememberedBytecode& known = bytecodes_[bytecode];
  const auto owns = [&](Tagged guess) { return bytecode_of(guess) == bytecode; };
  if (!owns(known.shared)) known.shared = shared;
  if (!owns(known.shared)) known.shared = search ? search_for(bytecode) : 0;
  const FunctionPtr function = known.shared != 0 ? of_shared(known.shared) : nullptr;
  if (!function) {
    bytecodes_.erase(bytecode);
    return nullptr;
  }
  known.round = heap_.round();
  const Tagged table = heap_.field(bytecode, heap_.layout().offsets.bytecode_positions);
  if (!known.value || known.value->function != function || known.identity[0] != table) {
    known.identity[0] = table;
    // Until there is a table the field holds 0, or `undefined`, whose first word gives a length of 0 or less.
    const bool is_table = is_object(table) && !is_object(heap_.field(table, 8)) &&
                          heap_.length(table) <= 32 * heap_.length(bytecode) + 64;
    known.value = std::make_shared<Bytecode>(
        Bytecode{function, PositionTable{as_bytes(is_table ? heap_.bytes(table) : "")}});
  }
  return known.value;
}

}  // namespace scorch::runtimes::v8
