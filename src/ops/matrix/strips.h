/* A filter works through an image in strips of output rows. Where the window meets padding, a
 * strip's inputs are first staged: copied to scratch memory with the padding written out. Either
 * way a place of the window is then one offset from the strip's start. */
#ifndef OPS_MATRIX_STRIPS_H
#define OPS_MATRIX_STRIPS_H

#include "ops/matrix/filter.h"

/* An axis as the strip has it. One that is `gathered` holds each output's taps in turn, which is
 * shorter than the span that they cover when strides or dilations are large. */
typedef struct {
    bool gathered;
    size_t stride, dilation;
} StripAxis;

typedef struct {
    Window window;
    size_t channels;
    size_t height;           /* output rows in every strip of an image but its last */
    size_t per_image, count; /* of strips */
    StripAxis rows, columns;
    size_t row_step;       /* in floats */
    const size_t *origins; /* of the window, for each output pixel of a strip */
    size_t scratch_size;   /* aligned; 0 when nothing is staged */
} Strips;

typedef struct {
    const float *input;
    size_t image, first_row, rows;
} Strip;

/* The strips are of even height, and of no more than about `pixels` outputs unless a row is. */
bool strips_plan(Arena *arena, const Window *window, size_t channels, size_t pixels,
                 Strips *strips) MUST_CHECK;

Strip strips_stage(const Strips *strips, size_t index, const float *input, float *scratch);

#endif
