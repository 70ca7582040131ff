/* Reading files at any offset from any thread, and temporary files for what must be unpacked. */
#ifndef DATA_DISK_H
#define DATA_DISK_H

#include "base/arena.h"

/* How much is read or written at a time. */
enum { DISK_CHUNK = 1 << 16 };

typedef struct {
    int descriptor;
    size_t size;
} Disk;

/* Errors leave naming the file to the caller. The arena closes it. */
bool disk_open(Arena *arena, const char *path, Disk **disk) MUST_CHECK;

/* An empty file without a name, in $TMPDIR. */
bool disk_temporary(Arena *arena, Disk **disk) MUST_CHECK;

bool disk_read(const Disk *disk, size_t offset, void *to, size_t size) MUST_CHECK;

/* Leaves `size` to the caller, so that threads may write at once. */
bool disk_write(const Disk *disk, size_t offset, const void *from, size_t size) MUST_CHECK;

/* Only the pages that are touched are read. */
bool disk_map(Arena *arena, const Disk *disk, Bytes *bytes) MUST_CHECK;

/* Memory that is needed for one sample only: unlike an arena's, it is not zeroed or mapped anew. */
void *scratch_allocate(Arena *arena, size_t size) MUST_CHECK;

#endif
