/* The one loop behind padding, slicing, joining, tiling and transposing. It is bound by memory,
 * so one build with 16-byte vectors serves every CPU. */
#ifndef KERNELS_STRIDED_COPY_H
#define KERNELS_STRIDED_COPY_H

#include <stddef.h>

enum { MAX_COPY_AXES = 16 };

typedef struct {
    size_t count;
    ptrdiff_t from, to; /* strides in bytes; `from` may be 0 or negative */
} CopyAxis;

typedef struct {
    size_t element_size;
    int rank;
    CopyAxis axes[MAX_COPY_AXES]; /* outermost first, and none is empty */
} StridedCopy;

/* Merges and orders the axes for speed. A copy must pass through this before it is run. */
void strided_copy_arrange(StridedCopy *copy);

/* Of the copy cut into `parts` pieces, does those from `first` up to `end`. */
void strided_copy(const StridedCopy *copy, const void *from, void *to, size_t first, size_t end,
                  size_t parts);

#endif
