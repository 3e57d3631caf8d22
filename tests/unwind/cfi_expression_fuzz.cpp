#include "expression.h"
#include "scorch/base/byte_cursor.h"

using namespace scorch;

// The input is both the operations, as (code, operand, operand), and the stack that they read.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const Bytes input = std::as_bytes(std::span{data, size});
  unwind::GeneralRule general;
  general.registers.push_back({6});
  const std::array parts{&general.cfa, &general.return_address, &general.registers[0].expression};
  try {
    size_t part = 0;
    for (ByteCursor cursor{input};;) {
      const auto code = cursor.read<uint8_t>();
      if (code == 0) {
        part = (part + 1) % parts.size();
        continue;
      }
      const auto operand = static_cast<uint64_t>(cursor.signed_varint());
      parts[part]->push_back(
          {code, operand, static_cast<uint64_t>(cursor.signed_varint()), parts[part]->size()});
    }
  } catch (const Error&) {
    Registers registers;
    for (unsigned number = 0; number < 17; ++number) registers.set(number, number * 8);
    unwind::step(Arch::X86_64, {.general = &general, .kind = unwind::Rule::Kind::General}, registers,
                 {0, input});
  }
  return 0;
}
