/* Arrays, wherever they are kept, and the named sets in which they come. */
#ifndef DATA_ARRAY_H
#define DATA_ARRAY_H

#include "base/job.h"
#include "base/zip.h"
#include "data/disk.h"
#include "data/view.h"

#define CHECKSUM_MISMATCH "its checksum is wrong, so the file is damaged"

/* The most that may be written to one temporary file. */
#define SPOOL_LIMIT ((uint64_t)16 << 30)

/* What axis 0 may mean. */
typedef enum {
    AXIS_ANY,      /* samples, or else the whole array is one */
    AXIS_LAST,     /* the same, but one sample is the likelier */
    AXIS_SAMPLES,  /* only samples */
    AXIS_APPENDED, /* samples, or batches of them */
} FirstAxis;

typedef struct {
    const char *name;    /* NULL for the input at the array's position */
    const char *problem; /* why the values are no use as samples, or NULL */
    View view;
    FirstAxis first_axis;
    bool is_flat; /* its format has no shapes: a row may be any sample of that many values */

    const uint8_t *memory; /* else it is on disk, in C or Fortran order */
    const Disk *disk;
    const char *path; /* to open it again, once `disk` is NULL */
    size_t offset;

    const ZipEntry *entry; /* in a .npz, where `offset` counts from the unpacked entry's start */
    uint32_t header_crc;
} Array;

typedef struct {
    Array *arrays;
    size_t count;
} Bundle;

/* Where arrays are unpacked to. Its file is made when first needed. One thread uses it. */
typedef struct {
    Arena *arena;
    const Job *job;
    Disk *disk;
} Spool;

/* Adds the arrays of a .npy or .npz file to the bundle, reading only their headers. */
bool bundle_add_numpy(Arena *arena, const Disk *disk, const char *name, Bundle *bundle) MUST_CHECK;

/* Moves an array to memory. */
bool array_load(Arena *arena, Array *array) MUST_CHECK;

/* Makes each slice along axis 0 one run of bytes: a compressed array, or one in Fortran order,
 * moves to the spool. */
bool array_make_sliceable(Spool *spool, Array *array) MUST_CHECK;

/* Takes the spool's next bytes. Fails past its limit. */
bool spool_reserve(Spool *spool, size_t size, size_t *offset) MUST_CHECK;

#endif
