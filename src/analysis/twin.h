/* A float model's activation, and the tensor that stands for it in a quantized model. */
#ifndef ANALYSIS_TWIN_H
#define ANALYSIS_TWIN_H

#include "graph/graph.h"
#include "kernels/wide/errors.h"

/* A tensor, and the conversions that alone read it, are one twin. */
typedef struct {
    const Tensor *original;
    const Tensor *first, *last; /* before and after the conversions */
    const Tensor *grid;    /* the one among them with the coarsest codes; NULL if none has any */
    float low, high, step; /* what they all can hold; infinite and 0 without a grid */
    float seen_low, seen_high; /* of the values, on the few samples that it was matched by */

    /* NULL, unless it holds gain * original + offset in each channel, as after equalization. A gain
     * of 0 marks a channel that the samples said too little about. */
    const float *gains, *offsets;
    const float *inverses; /* the gains and then the offsets that undo those, and a row of zeros */
} Twin;

/* The twin that any of its tensors belongs to, with no original yet. */
Twin twin_around(const Graph *quantized, const Tensor *tensor);

/* Keeps copies. */
bool twin_set_gains(Arena *arena, Twin *twin, const float *gains, const float *offsets) MUST_CHECK;

/* For a twin with gains: the original's values in the twin's terms, with `came` in the unknown
 * channels; and a gradient likewise, with 0. */
void twin_rescale(const Twin *twin, const ErrorKernels *kernels, const float *original,
                  const float *came, float *rescaled);
void twin_rescale_gradient(const Twin *twin, const ErrorKernels *kernels, const float *gradient,
                           float *rescaled);

/* Replaces the original's values with those that the twin's stand for. */
void twin_impose(const Twin *twin, const ErrorKernels *kernels, const float *came, float *original);

#endif
