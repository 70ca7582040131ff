/* Reading whole files, and writing files that appear whole or not at all. */
#ifndef BASE_FILE_H
#define BASE_FILE_H

#include "base/arena.h"

/* Also reads pipes. The bytes are aligned, and followed by a zero. Errors name the path. */
bool file_read(Arena *arena, const char *path, Bytes *content) MUST_CHECK;

/* Whether both paths lead to one existing file, by whatever links. */
bool file_is_same(const char *path, const char *other);

typedef struct OutputFile OutputFile;

/* Open before long work, to learn early that the path cannot be written. Nothing appears there
 * until output_commit; if the arena is freed first, nothing is left. A symbolic link is followed,
 * a replaced file's permissions are kept, and a device or pipe is written directly. */
bool output_open(Arena *arena, const char *path, OutputFile **output) MUST_CHECK;

bool output_append(OutputFile *output, const void *data, size_t size) MUST_CHECK;

/* Writes anywhere, even past the end, without moving the place where output_append writes. Any
 * thread may call it. It fails on a pipe. */
bool output_write_at(OutputFile *output, uint64_t offset, const void *data, size_t size) MUST_CHECK;

bool output_commit(OutputFile *output) MUST_CHECK;

/* Opens, appends and commits. */
bool file_write(const char *path, Bytes content) MUST_CHECK;

#endif
