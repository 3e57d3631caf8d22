#include <gmock/gmock.h>

#include <cstdlib>
#include <fstream>

#include "fake_memory.h"
#include "scorch/base/format.h"

namespace scorch::runtimes::python {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

// An interpreter with one thread, in which all frames belong to one native call.
class Walk : public ::testing::TestWithParam<Version> {
 protected:
  Walk() {
    allocate(1024);
    // Only the end of an interpreter's state is read, so its start can overlap other things.
    const uint64_t interpreter = allocate(layout.interpreter_threads + 8);
    put(layout.runtime_interpreters, interpreter);
    thread = allocate(256);
    put(interpreter + layout.interpreter_threads, thread);
    put(thread + layout.thread_id, test::FakeMemory::kThreadBlock);
    code_type = allocate(64);
    put(code_type + layout.type_size, layout.code_size);
    top = thread + layout.thread_frame;
    if (layout.cframe_previous != 0) {
      const uint64_t cframe = allocate(32);
      put(cframe + layout.cframe_previous, allocate(32));
      put(top, cframe);
      top = cframe + layout.cframe_frame;
    }
    if (layout.linkage == PYTHON_ENTRY_FRAME) put<uint8_t>(push(0) + layout.frame_entry, 3);
  }

  uint64_t allocate(size_t size) {
    const size_t address = memory.bytes.size();
    memory.bytes.resize(address + (size + 7) / 8 * 8);
    return address;
  }
  template <class T = uint64_t>
  void put(uint64_t address, std::type_identity_t<T> value) {
    std::memcpy(memory.bytes.data() + address, &value, sizeof value);
  }
  uint64_t get(uint64_t address) const {
    uint64_t value = 0;
    memory.read(&value, sizeof value, address);
    return value;
  }
  uint64_t text(std::string_view ascii) {
    const uint64_t object = allocate(layout.text_ascii_data + ascii.size());
    put(object + layout.text_length, ascii.size());
    put<uint32_t>(object + layout.text_state, 0b11001U << layout.text_kind_shift);
    memory.bytes.replace(object + layout.text_ascii_data, ascii.size(), ascii);
    return object;
  }
  uint64_t code(std::string_view name) {
    const uint64_t object = allocate(layout.code_size);
    put(object + layout.object_type, code_type);
    put(object + layout.code_name, text(name));
    put(object + layout.code_file, text("/shop.py"));
    put(object + layout.code_lines, allocate(layout.bytes_data));
    return object;
  }
  uint64_t push(uint64_t code) {
    const uint64_t frame = allocate(layout.frame_locals + 8);
    if (layout.linkage == PYTHON_ENTRY_FLAG) put<uint8_t>(frame + layout.frame_entry, get(top) == 0);
    put(frame + layout.frame_previous, get(top));
    put(frame + layout.frame_code, code);
    put(top, frame);
    return frame;
  }
  std::vector<std::string> names(uint64_t time_ns = 0) {
    std::vector<std::string> found;
    const PythonStack& stack = book.decode(memory.walk(GetParam(), time_ns), time_ns);
    for (const PythonFrame& frame : stack.frames) found.push_back(frame.code->name);
    whole = stack.whole;
    return found;
  }

  const python_layout& layout = GetParam().layout;
  test::FakeMemory memory;
  CodeBook book;
  uint64_t thread = 0, code_type = 0, top = 0;
  bool whole = false;
};

TEST_P(Walk, DefinesCodeOnceUnlessTheOutputWasDropped) {
  push(code("outer"));
  push(code("inner"));
  const size_t first_size = memory.walk(GetParam()).size();
  EXPECT_LT(memory.walk(GetParam()).size(), first_size);
  EXPECT_THAT(names(), IsEmpty());
  EXPECT_TRUE(book.decode(memory.walk(GetParam()), 0).lacks_definition);
  ++memory.state->dropped;
  EXPECT_THAT(names(), ElementsAre("inner", "outer"));
  EXPECT_THAT(names(), ElementsAre("inner", "outer"));
  EXPECT_THAT(names(60'000'000'000), ElementsAre("inner", "outer")) << "after the book has forgotten";

  if (const char* folder = std::getenv("SCORCH_WRITE_SEEDS")) {
    memory.bytes[0] = static_cast<char>(version_for(GetParam().minor, GetParam().free_threaded) - kVersions);
    std::ofstream{formatted("{}/3.{}", folder, GetParam().minor)} << memory.bytes;
  }
}

TEST_P(Walk, NoticesOtherCodeAtTheSameAddresses) {
  const uint64_t reused = code("a_function_with_a_long_name_1");
  push(reused);
  EXPECT_THAT(names(), ElementsAre("a_function_with_a_long_name_1"));
  memory.bytes[memory.bytes.find("name_1") + 5] = '2';
  EXPECT_THAT(names(), ElementsAre("a_function_with_a_long_name_2"));
}

TEST_P(Walk, GivesNoFramesForACycle) {
  const uint64_t function = code("f");
  push(function);
  const uint64_t second = push(function);
  for (int i = 0; i < 100; ++i) push(function);
  put(second + layout.frame_previous, get(top));
  EXPECT_THAT(names(), IsEmpty());
}

TEST_P(Walk, EndsInACycleOfThreads) {
  push(code("f"));
  put(thread + layout.thread_id, 1);
  put(thread + layout.thread_next, thread);
  EXPECT_THAT(names(), IsEmpty());
}

TEST_P(Walk, AWildPointerCostsOnlyThatWalk) {
  const uint64_t function = code("f");
  push(function);
  const uint64_t frame = push(function);
  for (const uint64_t place :
       {frame + layout.frame_previous, frame + layout.frame_code, function + layout.code_name,
        get(function + layout.code_name) + layout.text_length}) {
    const uint64_t right = get(place);
    put(place, 0xdead'0000'0000);
    EXPECT_THAT(names(), IsEmpty());
    put(place, right);
    EXPECT_THAT(names(), ElementsAre("f", "f"));
  }
}

TEST_P(Walk, CutsAHugeName) {
  push(code(std::string(100'000, 'x')));
  EXPECT_THAT(names(), ElementsAre(std::string(PYTHON_MAX_TEXT - 8, 'x')));
}

TEST_P(Walk, KeepsAThousandFunctionsWholeAndSaysWhenThereAreTooMany) {
  for (int i = 0; i < 1000; ++i) push(code(formatted("f{}", i)));
  EXPECT_EQ(names().size(), 1000);
  EXPECT_TRUE(whole);
  const uint64_t function = code("f");
  for (int i = 0; i < PYTHON_MAX_DEPTH; ++i) push(function);
  EXPECT_EQ(names().size(), PYTHON_MAX_DEPTH);
  EXPECT_FALSE(whole);
}

INSTANTIATE_TEST_SUITE_P(Python, Walk, ::testing::ValuesIn(kVersions), [](const auto& info) {
  return formatted("3_{}{}", info.param.minor, info.param.free_threaded ? "t" : "");
});

TEST(PythonText, BecomesUtf8) {
  EXPECT_EQ(utf8_of(as_bytes("caf\xe9"), 1), "café");
  EXPECT_EQ(utf8_of(std::as_bytes(std::span{u"合计", 2}), 2), "合计");
  EXPECT_EQ(utf8_of(std::as_bytes(std::span{U"\xdcff\xd800𝑥", 3}), 4), "\xff�𝑥");
}

}  // namespace
}  // namespace scorch::runtimes::python
