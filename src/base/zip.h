/* The directory of a zip archive: where each entry's bytes lie. The archive may follow other data,
 * as a model's label files do. */
#ifndef BASE_ZIP_H
#define BASE_ZIP_H

#include "base/arena.h"

enum { ZIP_STORED = 0, ZIP_DEFLATED = 8, ZIP_MAX_ENTRIES = 65535 };

enum {
    ZIP_LOCAL_SIGNATURE = 0x04034b50,
    ZIP_ENTRY_SIGNATURE = 0x02014b50,
    ZIP_END_SIGNATURE = 0x06054b50,
    ZIP_END64_SIGNATURE = 0x06064b50,
    ZIP_LOCATOR_SIGNATURE = 0x07064b50,
};

typedef struct {
    const char *name;
    int method;
    bool is_encrypted;
    uint32_t crc;
    size_t offset, packed_size; /* inside the file */
    uint64_t size;              /* what the directory claims it unpacks to */
} ZipEntry;

typedef struct {
    Bytes file;
    size_t start; /* the archive runs from here to the end of the file */
    ZipEntry *entries;
    size_t count;
    struct ZipLink *links; /* the fields that hold offsets */
    size_t link_count;
} Zip;

/* Whether the file ends as an archive does. */
bool zip_is_present(Bytes file);

bool zip_read(Arena *arena, Bytes file, Zip *zip) MUST_CHECK;

/* Copies the archive's `file.size - start` bytes to `copy`, with the offsets that it needs to lie
 * at `new_start` of another file. */
bool zip_move(const Zip *zip, size_t new_start, uint8_t *copy) MUST_CHECK;

#endif
