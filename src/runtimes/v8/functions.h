#pragma once

#include <array>
#include <map>
#include <memory>

#include "heap.h"
#include "positions.h"

namespace scorch::runtimes::v8 {

struct Script {
  std::string file;
  int32_t lines_before = 0;
  std::vector<uint32_t> line_starts;  // empty if the source could not be read
  Tagged last_seen_at = 0;

  // 0 if not known.
  uint32_t line_of(int32_t character) const;
};

struct Function {
  std::string name;
  std::shared_ptr<const Script> script;
  uint32_t first_line = 0;
  mutable std::optional<uint32_t> id;  // for the user of this to fill
};
using FunctionPtr = std::shared_ptr<const Function>;

struct Position {
  FunctionPtr function;
  uint32_t line = 0;  // 0 if not known
};

struct Bytecode {
  FunctionPtr function;
  PositionTable positions;  // V8 makes these only when something needs them

  Position at(int32_t offset) const {
    return {function, function->script->line_of(positions.at(offset).character)};
  }
};

// Names functions. The collector may have put another object where one was at the time of a sample, so
// each round checks what is remembered of an address against the heap.
class Functions {
 public:
  explicit Functions(Heap& heap) : heap_(heap) {}

  // For a SharedFunctionInfo; null unless it is one, with a script.
  FunctionPtr of_shared(Tagged shared);

  // `shared` is a guess, as from a frame's closure. Closures are young objects and soon move, so it counts
  // only if it leads to the same bytecode. With `search`, the known scripts are looked through if it does
  // not.
  std::shared_ptr<const Bytecode> of_bytecode(Tagged bytecode, Tagged shared, bool search);

  Tagged shared_of(Tagged closure);
  Tagged bytecode_of(Tagged shared);
  // Follows baseline code and the like to the BytecodeArray within; 0 if there is none.
  Tagged bytecode_in(Tagged data);

 private:
  template <class T>
  struct Remembered {
    std::shared_ptr<T> value;
    std::array<uint64_t, 4> identity{};
    uint64_t round = 0;
  };
  struct RememberedBytecode : Remembered<Bytecode> {
    Tagged shared = 0;
  };

  std::shared_ptr<const Script> script_at(Tagged script);
  bool read_name(Tagged scope, Function& function);
  Tagged search_for(Tagged bytecode);

  Heap& heap_;
  absl::flat_hash_map<Tagged, Remembered<const Function>> functions_;
  absl::flat_hash_map<Tagged, RememberedBytecode> bytecodes_;
  std::map<std::tuple<std::string, Tagged, uint32_t>, std::shared_ptr<Script>>
      scripts_;                                             // by name, id and length
  absl::flat_hash_map<Tagged, Tagged> shared_by_bytecode_;  // from the last search
  uint64_t next_search_round_ = 0;
};

}  // namespace scorch::runtimes::v8
