/* What one layer reads on the fitting samples: codes from the integer layers before it, beside the
 * values of the float model. */
#ifndef QUANTIZE_FIT_INPUTS_H
#define QUANTIZE_FIT_INPUTS_H

#include "kernels/wide/fitting.h"
#include "quantize/linear.h"
#include "quantize/subject.h"

typedef struct {
    const Tensor *data; /* the integer tensor */
    size_t samples;
    const void *codes; /* samples are cursor_stride(data) elements apart in both */
    const float *reals;
    ChannelMap map; /* from the reals to what the codes stand for */
} SavedInputs;

/* A row is what the layer reads for one position of its output. */
typedef struct {
    Gathering all;   /* of every channel; `channels`, `row_step` and the results are unset */
    size_t fit_rows; /* the rest come from other samples, and test what these have fitted */
    bool has_every_row;
    size_t positions; /* the rows of one sample */

    /* Over every position of every sample, by input channel. */
    float *mean_values, *mean_errors;
    float *coverage; /* by tap: the share of positions at which it lies inside the input */
} LayerInputs;

/* Picks up to `rows` rows, evenly over the samples; none for a transposed convolution. */
bool layer_inputs_create(Arena *arena, const Subject *subject, const Operator *op,
                         const Linear *layer, const SavedInputs *saved, size_t rows,
                         LayerInputs *inputs) MUST_CHECK;

/* The same rows, from `first_row` on, for some of the channels. */
Gathering layer_inputs_part(const LayerInputs *inputs, size_t first_row, size_t rows,
                            size_t first_channel, size_t channels);

#endif
