/* Writes a .npz file whose arrays' rows arrive in any order, from any threads. */
#ifndef DATA_NPZ_WRITER_H
#define DATA_NPZ_WRITER_H

#include "base/file.h"
#include "tare/samples.h"

typedef struct NpzWriter NpzWriter;

/* Takes the arrays' names (in UTF-8), types and shapes. Each has at least one row. */
bool npz_writer_open(Arena *arena, OutputFile *file, const TareArray *arrays, size_t count,
                     NpzWriter **writer) MUST_CHECK;

bool npz_writer_put(NpzWriter *writer, size_t array, size_t row, const void *values) MUST_CHECK;

/* Once every row is put. Until then, nothing is at the path. */
bool npz_writer_commit(NpzWriter *writer) MUST_CHECK;

#endif
