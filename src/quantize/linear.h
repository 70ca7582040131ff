/* One view of the layers that have constant weights: convolutions of every kind, and dense layers.
 */
#ifndef QUANTIZE_LINEAR_H
#define QUANTIZE_LINEAR_H

#include "ops/descriptor.h"

typedef struct {
    const FilterRule *rule;
    Tensor *data, *weights, *bias, *output; /* the bias may be NULL */
    size_t outputs, taps;
    size_t groups, depth; /* each group of outputs reads `depth` input channels of its own */
    bool outputs_last;    /* the weights are [taps][outputs], not [outputs][taps][depth] */
} Linear;

/* False for any other operator, and where the weights or the bias are not dense constants. */
bool linear_of(const Operator *op, Linear *layer);

/* The same, if the weights are float32 and the data's last axis gives their input channels, or
 * repeats along them as in a dense layer that flattens. */
bool float_linear_of(const Operator *op, Linear *layer);

/* Whether some tap falls outside the input, so that it reads 0 whatever the input holds. */
bool linear_pads(const Operator *op, const Linear *layer);

static inline size_t linear_inputs(const Linear *layer) {
    return layer->groups * layer->depth;
}

/* The first input channel of an output. */
static inline size_t linear_first_input(const Linear *layer, size_t output) {
    return output / (layer->outputs / layer->groups) * layer->depth;
}

/* Where the `depth` weights of one output and tap begin. */
static inline size_t linear_offset(const Linear *layer, size_t output, size_t tap) {
    return layer->outputs_last ? tap * layer->outputs + output
                               : (output * layer->taps + tap) * layer->depth;
}

/* A channel's value goes through gain * (x - centre). NULL stands for ones and for zeros. */
typedef struct {
    const float *gains, *centres;
} ChannelMap;

/* Gives the float layer weights and a bias of its own, so that from its input mapped by `input` it
 * makes its output, before any activation, mapped by `output`. A layer that pads takes no centres
 * on its input. Weights that are mapped already can be given in `weights`, else NULL. */
bool linear_remap(Graph *graph, Operator *op, ChannelMap input, ChannelMap output,
                  Tensor *weights) MUST_CHECK;

#endif
