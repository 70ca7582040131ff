/* The header of NumPy's .npy format. */
#ifndef DATA_NPY_H
#define DATA_NPY_H

#include "data/view.h"

/* NumPy itself refuses headers past 10,000 bytes. */
enum { NPY_PREFIX_SIZE = 12, NPY_MAX_HEADER = 10240 };

typedef struct {
    View view;
    const char *problem; /* why the values are no use as samples, or NULL */
} NpyHeader;

/* From the file's first bytes, the size of its whole header. */
bool npy_header_size(const uint8_t prefix[NPY_PREFIX_SIZE], size_t *size) MUST_CHECK;

bool npy_parse(Bytes header, NpyHeader *result) MUST_CHECK;

/* The header of an array in C order. */
bool npy_format(Arena *arena, const View *view, Bytes *header) MUST_CHECK;

#endif
