/* The steps of simplify_model. */
#ifndef QUANTIZE_SIMPLIFY_PASSES_H
#define QUANTIZE_SIMPLIFY_PASSES_H

#include "quantize/simplify/simplify.h"

/* Turns the sparse or quantized constants of float operators into dense float32. */
bool widen_weights(Graph *graph) MUST_CHECK;

/* Follows a settling that kept dynamic sizes. What does not really vary becomes a constant, as does
 * the shape of a RESHAPE with one open size. The rest lose their data again. */
bool fold_sizes(Graph *graph, bool *folded) MUST_CHECK;

/* Replaces the operators that the target lacks in integers, where others can do their work, and
 * takes out detours. This may leave operators on constants. */
bool rewrite_operators(Graph *graph, const SimplifyOptions *options, bool *changed) MUST_CHECK;

/* Drops the graphs that no signature names and no operator calls. */
bool drop_unused_graphs(Model *model) MUST_CHECK;

#endif
