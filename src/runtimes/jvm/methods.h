#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "unloading.h"

namespace scorch::runtimes::jvm {

struct Method {
  std::string name;
  std::string file;
  bool is_call_adapter = false;
  bool is_permanent = false;  // its class is never unloaded
  uint64_t code_begin = 0;    // the address of its bytecodes
  uint32_t code_size = 0;
  std::vector<std::pair<uint32_t, uint32_t>> lines;  // first bytecode index and line, sorted

  // 0 if not known.
  uint32_t line_at(uint32_t bytecode_index) const;

  mutable std::optional<uint32_t> id;  // free for whoever records the stacks
};

// The VM's Method objects, by address.
class Methods {
 public:
  Methods(const TargetReader& memory, const Layout& layout, UnloadingWatch& unloading)
      : memory_(memory), layout_(layout), unloading_(unloading) {}

  // The method that was at the address at that time. Null unless that is certain.
  std::shared_ptr<const Method> at(uint64_t address, uint64_t time_ns);

  size_t size() const { return known_.size(); }
  void clear() {
    known_.clear();
    built_in_loaders_.clear();
  }

 private:
  struct Known {
    std::shared_ptr<const Method> method;
    Tenure tenure;
    uint64_t alive_ns = 0;  // it was on a stack then; to be readable later proves nothing, as freed memory is
  };
  const Known& check(uint64_t address, uint64_t time_ns);
  Method read(uint64_t address);
  bool is_built_in(uint64_t loader);
  uint64_t pool_entry(uint64_t pool, uint16_t index) const;
  std::string symbol_text(uint64_t symbol) const;
  bool is_overloaded(uint64_t address, uint64_t klass, uint64_t name) const;

  const TargetReader& memory_;
  const Layout& layout_;
  UnloadingWatch& unloading_;
  std::unordered_map<uint64_t, Known> known_;
  std::unordered_map<uint64_t, bool> built_in_loaders_;
};

}  // namespace scorch::runtimes::jvm
