// What the collector may do between a sample and its reading.
#include <gmock/gmock.h>

#include <fstream>

#include "fake_process.h"
#include "scorch/base/format.h"

namespace scorch::runtimes::v8 {
namespace {

class V8Heap : public ::testing::Test {
 protected:
  static constexpr size_t kVersion = std::size(kKnownOffsets) - 1;
  static constexpr uint64_t kFp = 0x80, kInterpreter = FakeProcess::kBuiltins + 16;

  struct Made {
    Tagged shared, bytecode, closure;
  };

  V8Heap() {
    put(map_of_maps, 0, map_of_maps);
    put(script, 8, text("a\nb\nc\n"));
    put(script, 16, text("file:///my%20shop.js"));
    put(script, 88, functions);
    put(0, 16, kFp - 40);
    put(0, 24, kFp);
    put(0, kFp - 8, script);  // any object serves as the context
  }

  static Tagged number(uint64_t value) { return value << 32; }
  Tagged allocate(size_t size) {
    const size_t address = process.bytes.size();
    process.bytes.resize(address + (size + 15) / 16 * 16);
    return address + 1;
  }
  void put(Tagged object, uint64_t offset, uint64_t value) {
    std::memcpy(&process.bytes[address_of(object) + offset], &value, 8);
  }
  Tagged make(uint32_t type, size_t size) {
    Tagged& map = maps[type];
    if (map == 0) map = allocate(16);
    put(map, 0, map_of_maps);
    put(map, 8, number(type));
    const Tagged object = allocate(size);
    put(object, 0, map);
    return object;
  }
  Tagged with_bytes(uint32_t type, std::string_view bytes) {
    const Tagged object = make(type, 16 + bytes.size());
    put(object, 8, number(bytes.size()));
    process.bytes.replace(address_of(object) + 16, bytes.size(), bytes);
    return object;
  }
  Tagged text(std::string_view ascii) { return with_bytes(8, ascii); }
  Tagged array(std::vector<Tagged> elements) {
    const Tagged object = make(210, 16 + 8 * elements.size());
    put(object, 8, number(elements.size()));
    for (size_t i = 0; i < elements.size(); ++i) put(object, 16 + 8 * i, elements[i]);
    return object;
  }
  Made function(std::string_view name) {
    const Made made{make(layout.shared, 64), make(layout.bytecode, 80), make(2000, 64)};
    const Tagged scope = make(layout.scope, 80);
    put(scope, 48, text(name));
    put(made.shared, 8, made.bytecode);
    put(made.shared, layout.offsets.shared_name, scope);
    put(made.shared, layout.offsets.shared_script, script);
    put(made.bytecode, 8, number(8));
    put(made.closure, layout.function_shared, made.shared);
    put(functions, 16 + 8 * function_count++, made.shared | 2);
    return made;
  }
  // Gives the address of its instructions, all of which are at the script's third character.
  uint64_t optimise(const Made& made) {
    const Tagged code = make(layout.code, 64), stream = make(layout.instructions, 32 + 128);
    std::vector<Tagged> data(12);
    data[layout.offsets.shared_index] = made.shared;
    put(stream, 8, code);
    put(code, layout.offsets.code_data, array(data));
    put(code, layout.offsets.code_positions, with_bytes(211, "\x02\x0c"));
    put(code, layout.offsets.code_start, address_of(stream) + 32);
    put(code, layout.offsets.code_flags, (layout.baseline_kind + 2) | number(64));
    return address_of(stream) + 32;
  }

  std::string name_at(uint64_t pc, Tagged bytecode = 0, Tagged closure = 0) {
    put(0, 8, pc);
    put(0, kFp - 16, closure);
    put(0, kFp - 32, bytecode);
    const Running running = process.walk(false).at(0);
    if (running.positions.empty()) return running.what == Running::What::Unknown ? "unknown" : "machinery";
    return formatted("{} {}:{}", running.positions[0].function->name,
                     running.positions[0].function->script->file, running.positions[0].line);
  }
  void write_seed(const char* name) const {
    if (const char* folder = std::getenv("SCORCH_WRITE_SEEDS"))
      std::ofstream{formatted("{}/{}", folder, name)} << process.bytes;
  }

  const Layout layout = FakeProcess::layout_of(kVersion);
  FakeProcess process{static_cast<char>(kVersion) + std::string(FakeProcess::kGenerated - 1, '\0')};
  std::map<uint32_t, Tagged> maps;
  size_t function_count = 0;
  const Tagged map_of_maps = allocate(16), script = make(layout.script, 96), functions = array({0, 0, 0});
};

TEST_F(V8Heap, AClosureThatHasMovedLendsNoName) {
  const Made first = function("first"), second = function("second");
  EXPECT_EQ(name_at(kInterpreter, first.bytecode, first.closure), "first /my shop.js:0");
  write_seed("interpreted");
  EXPECT_EQ(name_at(kInterpreter, second.bytecode, first.closure), "second /my shop.js:0");
  EXPECT_EQ(name_at(kInterpreter, make(layout.bytecode, 80), first.closure), "unknown");
}

TEST_F(V8Heap, BytecodeAtAReusedAddressHasItsNewName) {
  const Made first = function("first"), second = function("second");
  EXPECT_EQ(name_at(kInterpreter, first.bytecode, first.closure), "first /my shop.js:0");
  put(first.shared, 8, 0);
  put(second.shared, 8, first.bytecode);
  EXPECT_EQ(name_at(kInterpreter, first.bytecode, second.closure), "second /my shop.js:0");
}

TEST_F(V8Heap, CodeAtAReusedAddressHasItsNewName) {
  const uint64_t first = optimise(function("first")), second = optimise(function("second"));
  EXPECT_EQ(name_at(first + 8), "first /my shop.js:2");
  write_seed("optimised");
  const Tagged code = process.word(second - 24);
  put(first - 32, 8, code);
  put(code, layout.offsets.code_start, first);
  EXPECT_EQ(name_at(first + 8), "second /my shop.js:2");
}

TEST_F(V8Heap, WhatWasReadOutlastsTheProcess) {
  const Made made = function("first");
  const uint64_t code = optimise(made);
  EXPECT_EQ(name_at(code + 8), "first /my shop.js:2");
  EXPECT_EQ(name_at(kInterpreter, made.bytecode, made.closure), "first /my shop.js:0");
  process.bytes.resize(FakeProcess::kGenerated);
  EXPECT_EQ(name_at(code + 8), "first /my shop.js:2");
  EXPECT_EQ(name_at(kInterpreter, made.bytecode, made.closure), "first /my shop.js:0");
}

TEST_F(V8Heap, AFunctionThatHasLeftItsFrameKeepsItsCallerOrIsCutOnceTheCodeHasGone) {
  const uint64_t callee = optimise(function("callee")), caller = optimise(function("caller"));
  process.bytes.replace(callee + 8, 2, "\x59\xc3");   // pop rcx; ret
  process.bytes.replace(caller + 14, 2, "\xff\xd1");  // call rcx
  put(0, kFp - 40, caller + 16);
  const auto frames_at = [&](uint64_t pc) {
    put(0, 8, pc);
    std::string names;
    for (const Running& running : process.walk(true)) names += running.positions.at(0).function->name + ';';
    return names;
  };
  put(0, kFp + 8, callee + 32);  // what a step by rbp would take for its caller
  EXPECT_THAT(frames_at(callee + 9), testing::StartsWith("callee;caller;"));
  std::fill(process.bytes.begin() + FakeProcess::kGenerated, process.bytes.end(), '\0');
  EXPECT_THAT(frames_at(callee + 9), testing::StartsWith("callee;caller;"));
  EXPECT_EQ(frames_at(callee + 8), "callee;");
}

TEST_F(V8Heap, AStringThatContainsItselfHasNoText) {
  const Tagged pair = with_bytes(9, std::string(16, '\0'));
  put(pair, 16, pair);
  put(pair, 24, pair);
  EXPECT_EQ((Heap{std::bind_front(&FakeProcess::read, &process), layout}.utf8(pair)), std::nullopt);
}

}  // namespace
}  // namespace scorch::runtimes::v8
