// What the walk of Python's frames takes, keeps and gives. This is C, shared with the BPF program.
#pragma once

#include <linux/types.h>

// How the interpreter shows which of its frames one native call of the eval loop is running.
enum python_linkage {
  PYTHON_CALL_PER_FRAME,  // to 3.10
  PYTHON_ENTRY_FLAG,      // 3.11 flags the first frame of each call, and has a _PyCFrame on the native stack
  PYTHON_ENTRY_FRAME,     // from 3.12, each call adds a frame without code, which is on the native stack
};

// Offsets into the interpreter's structures. A field that a version lacks is 0.
struct python_layout {
  __u16 linkage;
  __u16 runtime_interpreters;
  __u16 interpreter_next, interpreter_threads;
  __u16 thread_next, thread_id, thread_frame;
  __u16 cframe_frame, cframe_previous;  // where there are C frames, thread_frame points to one
  __u16 frame_previous, frame_code, frame_instruction, frame_entry, frame_bytecode_copy, frame_locals;
  __u16 object_type, type_size;
  __u16 code_size, code_name, code_file, code_first_line, code_lines, code_bytecode_copies;
  __u16 bytes_size, bytes_data;
  __u16 text_length, text_state, text_kind_shift, text_ascii_data, text_data;
};

// One process's interpreter. It holds until the process calls exec, and for its forks.
struct python_interpreter {
  __u64 runtime;  // the address of _PyRuntime
  __u32 minor_version;
  struct python_layout layout;
  __u64 generation;  // a new value makes walks define all code again
};

enum {
  PYTHON_MAX_DEPTH = 4096,
  PYTHON_MAX_THREADS = 8192,
  PYTHON_MAX_STEPS = 2 * PYTHON_MAX_DEPTH + PYTHON_MAX_THREADS,
  PYTHON_MAX_STRUCT = 512,  // of a thread state, frame or code object, only so many bytes are read
  PYTHON_MAX_TEXT = 1024,
  PYTHON_MAX_LINE_TABLE = 32768,
  PYTHON_MAX_OUTPUT = 262144,
  PYTHON_CACHE_SLOTS = 4096,
};

// The output is a header and then entries, innermost first. An empty one means that no Python was running.
enum python_outcome { PYTHON_WHOLE, PYTHON_TOO_DEEP, PYTHON_UNREADABLE };
struct python_header {
  __u32 outcome;
  __u32 minor_version;
  __u64 first_local;  // of the outermost frame: in a thread that `threading` started, its Thread
};

enum python_entry_kind {
  PYTHON_FRAME,       // value: the code's id; offset: of the instruction
  PYTHON_CALL,        // ends the frames of one native call; value: an address in its stack frame
  PYTHON_DEFINITION,  // value: the code's id; a python_definition follows
};
struct python_entry {
  __u64 value;
  __u32 kind;
  __s32 offset;
};

// The name, the file and the line table follow, each padded to a multiple of 8 bytes.
struct python_definition {
  __s32 first_line;
  __u32 table_bytes;
  __u16 name_bytes, name_width;  // the width is of one character
  __u16 file_bytes, file_width;
};

struct python_text {
  __u64 object, hash;
  __u32 bytes, width;
  __u64 words[PYTHON_MAX_TEXT / 8 + 1];
};

// Zeroed once, and then used for one walk after another, in any processes.
struct python_walk {
  __u64 memory;  // for python_read
  // Whoever drops an output adds one, since later outputs would lean on the definitions in it.
  __u64 dropped;

  struct python_interpreter python;
  __u64 thread_block, epoch;
  __u64 interpreter, thread, frame, cframe, cycle_mark, outermost;
  __u64 code_type, code, code_id;
  __u32 tid, step, depth, in_call, several_interpreters, hinted, definition_bytes;
  __u32 size;  // of the output

  __u8 frame_bytes[PYTHON_MAX_STRUCT + 8];
  __u8 code_bytes[PYTHON_MAX_STRUCT + 8];
  __u8 other_bytes[PYTHON_MAX_STRUCT + 8];
  struct python_text name, file;

  __u64 defined[PYTHON_CACHE_SLOTS];  // the ids that earlier outputs have defined, plus the epoch
  struct {
    __u64 tid, thread;
  } hints[PYTHON_CACHE_SLOTS];
  // The verifier sees only that each write starts within the output.
  __u8 out[PYTHON_MAX_OUTPUT + PYTHON_MAX_LINE_TABLE + 16];
};
