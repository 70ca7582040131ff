/* The parts of tflite_write. */
#ifndef TFLITE_WRITER_H
#define TFLITE_WRITER_H

#include "tflite/details.h"

/* A reference to a buffer or an operator code. Those alike get one entry in the file. */
typedef struct {
    int64_t kind;
    Bytes bytes;
    Value *index; /* receives the entry's number */
} Use;

typedef struct {
    Use *items;
    size_t count;
} Uses;

enum { USE_CONSTANT, USE_METADATA }; /* kept apart, since other tools edit metadata in place */

typedef struct {
    Arena *arena;
    Uses buffers, codes;
} ModelWriter;

static inline bool add_use(Arena *arena, Uses *uses, Use use) {
    return APPEND(arena, uses->items, uses->count, use);
}

/* Numbers the entries from `first` in order of first use, and leaves one use for each. */
bool number_uses(Uses *uses, size_t first) MUST_CHECK;

bool write_tensors(ModelWriter *writer, const Graph *graph, Value *tensors) MUST_CHECK;

#endif
