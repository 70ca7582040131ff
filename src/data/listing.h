/* The files of samples at a path. */
#ifndef DATA_LISTING_H
#define DATA_LISTING_H

#include "base/arena.h"

typedef enum {
    FILE_OTHER,
    FILE_NPY,
    FILE_NPZ,
    FILE_IMAGE,
    FILE_TABLE,
    FILE_RAW,
    FILE_FOREIGN_IMAGE, /* of a format that is not read */
    FILE_KINDS,
} FileKind;

typedef struct {
    const char *path;
    const char *name; /* the end of `path`, below the folder that was listed */
    FileKind kind;
} SampleFile;

typedef struct {
    SampleFile *files;
    size_t count;
    bool is_folder;
} Listing;

/* By its extension, in either case. */
FileKind file_kind(const char *path);

/* The file itself, or all that lie below the folder but are not hidden. They are in the order of
 * their names' bytes, as Python's sorted() has them. */
bool list_files(Arena *arena, const char *path, Listing *listing) MUST_CHECK;

#endif
