/* Brings a float model into the plain form that the quantizer's passes expect. */
#ifndef QUANTIZE_SIMPLIFY_SIMPLIFY_H
#define QUANTIZE_SIMPLIFY_SIMPLIFY_H

#include "graph/graph.h"

typedef struct {
    const struct Target *target; /* NULL for one that takes every integer form there is */
    bool in_int16;               /* activations will have 16 bits, which fewer operators take */
    bool without_float;          /* an operator without an integer form would be refused */
    bool weights_only;           /* activations will stay in float */
} SimplifyOptions;

/* The model computes the same afterwards, to rounding, and is fit to write:
 *  - weights are dense float32 constants, and all that can be computed beforehand is
 *  - composites, branches on a constant and loops with a fixed count are written out, but for
 *    long loops where float is allowed
 *  - operators without an integer form on the target are replaced where others do their work
 *  - unused operators, tensors and graphs are gone, and every shape is known
 * Dynamic dimensions stay dynamic, so some arithmetic on shapes may remain. To run the model,
 * settle a copy of it with `keeps_calls`. After a failure the model is of no use. */
bool simplify_model(Model *model, const SimplifyOptions *options) MUST_CHECK;

#endif
