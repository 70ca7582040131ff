/* How far each layer's stored weights are from the float model's. */
#ifndef ANALYSIS_WEIGHTS_H
#define ANALYSIS_WEIGHTS_H

#include "analysis/comparison.h"
#include "analysis/match.h"

/* Sets `weights` in the layers, which go by twin, where both operators have a filter of one shape.
 */
bool measure_weights(const Matching *matching, Pool *pool, LayerError *layers) MUST_CHECK;

#endif
