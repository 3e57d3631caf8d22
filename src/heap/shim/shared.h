// The memory that scorch shares with the shim in every recorded process. It is C, for both sides. The
// processes can write anything there, so scorch trusts none of it.
#pragma once

#include <stdint.h>

// Its value is "PATH INODE": where to open the memory, and what must be found there.
#define HEAP_VARIABLE "SCORCH_HEAP"

enum {
  HEAP_LANES = 32,
  HEAP_LANE_BYTES = 2 << 20,
  HEAP_MOST_STACK_BYTES = 1 << 20,
  HEAP_PROCESS_SLOTS = 1024,
};

enum heap_message_kind {
  HEAP_SKIP,  // the rest of the lane is unused, and the next message is at its start
  HEAP_HELLO,
  HEAP_ALLOCATION,
  HEAP_RELEASE,
};

// What a hello says of the program, in `address`.
enum heap_greeting { HEAP_WORKING, HEAP_OWN_ALLOCATOR };

// An allocation's is followed by a copy of the stack. Each takes a whole number of HEAP_ALIGNMENT bytes.
struct heap_message {
  uint32_t kind;
  uint32_t stack_bytes;
  uint64_t time_ns;
  int32_t pid;
  int32_t tid;
  uint64_t address;
  uint64_t size;
  uint64_t interval;
  // The registers of the function that asked for the memory.
  uint64_t pc;
  uint64_t sp;
  uint64_t frame_pointer;
};
enum { HEAP_ALIGNMENT = 8 };

enum heap_question { HEAP_NOT_ASKING, HEAP_ASKING, HEAP_ANSWERED };

// A queue of messages in time order. A thread takes any lane that is free, so none ever waits for another,
// and one that is killed as it writes spoils nothing.
struct heap_lane {
  int32_t writer;  // the thread that has it, or 0
  int32_t writer_pid;
  uint32_t question;  // a futex: the writer waits while scorch reads its interpreter's frames
  uint64_t head;      // written by the shim; it and the tail only grow
  uint64_t tail;      // written by scorch
  uint64_t padding[4];
};

struct heap_shared {
  uint64_t fixed_interval;  // 0 lets the shim choose
  uint64_t pid_namespace;   // the inode of scorch's, in which all ids must be
  uint32_t closed;          // the recording is over
  uint32_t questions;       // a futex, raised with each question
  uint64_t lost;            // messages that found no room
  uint64_t was_behind;      // scorch fell so far behind that the interval was widened
  uint64_t padding[3];
  struct heap_lane lanes[HEAP_LANES];
  int32_t interpreters[HEAP_PROCESS_SLOTS];  // by pid modulo the size: the processes that should ask
  unsigned char data[HEAP_LANES][HEAP_LANE_BYTES];
};
