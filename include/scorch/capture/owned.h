#pragma once

#include <cstring>
#include <memory>
#include <type_traits>

#include "scorch/capture/schema.h"

namespace scorch::capture {

// Passes on the fields that borrow their content.
template <class Visit>
struct ViewFinder {
  Visit& visit;

  void operator()(auto&... fields) { (find(fields), ...); }
  void added(auto&... fields) { (find(fields), ...); }
  template <class Field>
  void find(Field& field) {
    if constexpr (std::is_same_v<Field, std::string_view> || std::is_same_v<Field, Bytes>) visit(field);
  }
};

// Calls `visit` with each of a record's borrowed spans and texts, those of words first.
template <class Kind, class Visit>
void for_each_view(Kind& record, Visit visit) {
  if constexpr (std::is_same_v<Kind, Record>) {
    std::visit([&](auto& fields) { for_each_view(fields, visit); }, record);
  } else if constexpr (std::is_same_v<Kind, Sample>) {
    std::span registers{record.registers, record.registers != nullptr ? size_t{1} : 0};
    visit(registers);
    record.registers = registers.data();
    visit(record.kernel_chain);
    visit(record.user_chain);
    visit(record.stack);
    visit(record.outer_stack);
    visit(record.runtime_state);
  } else {
    ViewFinder<Visit> finder{visit};
    Schema<Kind>::fields(record, finder);
  }
}

// A Record, or one kind of it, with its own copy of what it borrowed. Its views survive a move.
template <class Kind>
class Owned {
 public:
  explicit Owned(Kind record) : record_(std::move(record)) {
    for_each_view(record_, [&](const auto& view) { copied_bytes_ += std::span(view).size_bytes(); });
    if (copied_bytes_ == 0) return;
    copies_ = std::make_unique_for_overwrite<std::byte[]>(copied_bytes_);
    std::byte* next = copies_.get();
    for_each_view(record_, [&](auto& view) {
      if (view.empty()) return;
      const size_t size = std::span(view).size_bytes();
      view = {static_cast<decltype(view.data())>(std::memcpy(next, view.data(), size)), view.size()};
      next += size;
    });
  }

  const Kind& get() const { return record_; }
  size_t memory_bytes() const { return sizeof *this + copied_bytes_; }

 private:
  Kind record_;
  size_t copied_bytes_ = 0;
  std::unique_ptr<std::byte[]> copies_;
};

}  // namespace scorch::capture
