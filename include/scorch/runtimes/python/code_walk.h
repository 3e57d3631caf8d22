// The part of the walk that identifies a code object and copies its names. See frame_walk.h.
#pragma once

#include "scorch/runtimes/python/walk_state.h"

#define PYTHON_INLINE static inline __attribute__((always_inline))

// Whoever includes the walk defines this. It gives 0 unless all of the bytes were read.
PYTHON_INLINE int python_read(struct python_walk* walk, void* to, __u32 size, __u64 address);

// Hides what is known of a value from the compiler, which would drop a bound that the verifier needs.
PYTHON_INLINE __u64 python_bounded(__u64 value, __u64 limit) {
  __asm__ volatile("" : "+r"(value));
  return value & (limit - 1);
}

typedef __u64 __attribute__((may_alias)) python_word;
typedef __u32 __attribute__((may_alias)) python_half_word;

// Fields are aligned; the masks make sure of it.
PYTHON_INLINE __u64 python_u64(const __u8* bytes, __u32 offset) {
  return *(const python_word*)(bytes + (offset & (PYTHON_MAX_STRUCT - 8)));
}
PYTHON_INLINE __u32 python_u32(const __u8* bytes, __u32 offset) {
  return *(const python_half_word*)(bytes + (offset & (PYTHON_MAX_STRUCT - 4)));
}
PYTHON_INLINE int python_read_struct(struct python_walk* walk, __u8* to, __u32 size, __u64 address) {
  return python_read(walk, to, python_bounded(size, PYTHON_MAX_STRUCT), address);
}
// Gives 0 if it cannot be read.
PYTHON_INLINE __u64 python_word_at(struct python_walk* walk, __u64 address) {
  return python_read(walk, walk->other_bytes, 8, address) ? python_u64(walk->other_bytes, 0) : 0;
}

PYTHON_INLINE __u64 python_mix(__u64 hash, __u64 word) {
  hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
  return hash ^ (hash >> 29);
}

PYTHON_INLINE __u8* python_output(struct python_walk* walk, __u32 bytes) {
  __u8* place = walk->out + python_bounded(walk->size, PYTHON_MAX_OUTPUT);
  walk->size += (bytes + 7) & ~7U;
  return place;
}
PYTHON_INLINE void python_emit(struct python_walk* walk, __u32 kind, __u64 value, __s32 offset) {
  const struct python_entry entry = {value, kind, offset};
  __builtin_memcpy(__builtin_assume_aligned(python_output(walk, sizeof entry), 8), &entry, sizeof entry);
}

// Reads the start of a str into `text`, unless it is there already.
PYTHON_INLINE int python_read_text(struct python_walk* walk, struct python_text* text, __u64 object) {
  const struct python_layout* layout = &walk->python.layout;
  if (object == text->object) return object != 0;
  text->object = 0;
  if (!python_read_struct(walk, walk->other_bytes, layout->text_ascii_data, object)) return 0;
  const __u64 length = python_u64(walk->other_bytes, layout->text_length);
  const __u32 state = python_u32(walk->other_bytes, layout->text_state) >> (layout->text_kind_shift & 15);
  const __u32 compact = 8, ascii = 16;
  text->width = state & 7;
  if (text->width != 1 && text->width != 2 && text->width != 4) return 0;
  __u64 data = object + (state & ascii ? layout->text_ascii_data : layout->text_data);
  if (!(state & compact)) data = python_word_at(walk, object + layout->text_data);
  if (length >> 32) return 0;
  text->bytes = length * text->width < PYTHON_MAX_TEXT ? length * text->width : PYTHON_MAX_TEXT - 8;

  const __u64 bytes = python_bounded(text->bytes, PYTHON_MAX_TEXT);
  text->words[bytes / 8] = 0;
  if (!python_read(walk, text->words, bytes, data)) return 0;
  __u64 hash = bytes;
  for (__u32 i = 0; i < PYTHON_MAX_TEXT / 8; ++i) {
    if (i * 8 >= *(volatile __u32*)&text->bytes) break;
    hash = python_mix(hash, text->words[i]);
  }
  text->hash = hash;
  text->object = object;
  return 1;
}

PYTHON_INLINE void python_output_text(struct python_walk* walk, const struct python_text* text) {
  python_word* to = (python_word*)python_output(walk, text->bytes);
  for (__u32 i = 0; i < PYTHON_MAX_TEXT / 8; ++i) {
    if (i * 8 >= *(const volatile __u32*)&text->bytes) break;
    to[i] = text->words[i];
  }
}

// Reads the code object and sets code_id. The allocator hands a freed object's address, and those of its
// strings, straight to the next one, so the id covers what the strings say.
PYTHON_INLINE int python_identify(struct python_walk* walk, __u64 code) {
  const struct python_layout* layout = &walk->python.layout;
  if (code == walk->code) return code != 0;
  if (!python_read_struct(walk, walk->code_bytes, layout->code_size, code)) return 0;
  // The address of PyCode_Type would be no test: an embedding program may have its own copy.
  const __u64 type = python_u64(walk->code_bytes, layout->object_type);
  if (!walk->code_type && python_word_at(walk, type + layout->type_size) == layout->code_size)
    walk->code_type = type;
  if (!type || type != walk->code_type) return 0;

  if (!python_read_text(walk, &walk->name, python_u64(walk->code_bytes, layout->code_name)) ||
      !python_read_text(walk, &walk->file, python_u64(walk->code_bytes, layout->code_file))) {
    return 0;
  }
  __u64 id = python_mix(python_mix(code, walk->name.hash), walk->file.hash);
  id = python_mix(id, python_u32(walk->code_bytes, layout->code_first_line));
  id = python_mix(id, python_u64(walk->code_bytes, layout->code_lines));
  // From 3.11 the word after the type is the length of the bytecode; before, it counts the arguments.
  walk->code_id = python_mix(id, python_u64(walk->code_bytes, layout->object_type + 8));
  walk->code = code;
  return 1;
}

// Copies out what names the code just identified, unless a recent output has. Nothing is left to read later,
// when the code or the process may be gone.
PYTHON_INLINE void python_define(struct python_walk* walk) {
  const struct python_layout* layout = &walk->python.layout;
  __u64* slot = &walk->defined[(walk->code_id + walk->epoch) & (PYTHON_CACHE_SLOTS - 1)];
  if (*slot == walk->code_id + walk->epoch) return;

  const __u64 table = python_u64(walk->code_bytes, layout->code_lines);
  __u64 table_bytes = python_word_at(walk, table + layout->bytes_size);
  if (table_bytes >= PYTHON_MAX_LINE_TABLE) table_bytes = PYTHON_MAX_LINE_TABLE - 8;
  const __u32 room = PYTHON_MAX_OUTPUT - (2 * PYTHON_MAX_DEPTH + 2) * sizeof(struct python_entry);
  const __u32 most = table_bytes + walk->name.bytes + walk->file.bytes + 56;
  if (walk->definition_bytes + most > room) return;
  walk->definition_bytes += most;

  python_emit(walk, PYTHON_DEFINITION, walk->code_id, 0);
  struct python_definition* definition = (struct python_definition*)python_output(walk, sizeof *definition);
  definition->first_line = (__s32)python_u32(walk->code_bytes, layout->code_first_line);
  definition->table_bytes = 0;
  definition->name_bytes = walk->name.bytes;
  definition->name_width = walk->name.width;
  definition->file_bytes = walk->file.bytes;
  definition->file_width = walk->file.width;
  python_output_text(walk, &walk->name);
  python_output_text(walk, &walk->file);
  if (!python_read(walk, python_output(walk, 0), python_bounded(table_bytes, PYTHON_MAX_LINE_TABLE),
                   table + layout->bytes_data)) {
    return;
  }
  python_output(walk, table_bytes);
  definition->table_bytes = table_bytes;
  *slot = walk->code_id + walk->epoch;
}
