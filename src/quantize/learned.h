/* Ranges from quantization-aware training, which a model holds as FAKE_QUANT operators or as pairs
 * of QUANTIZE and DEQUANTIZE. They stay in the float graph, which was trained with them. */
#ifndef QUANTIZE_LEARNED_H
#define QUANTIZE_LEARNED_H

#include "quantize/draft.h"

/* Writes each pair on an activation as a FAKE_QUANT. */
bool unify_learned_ranges(Model *model) MUST_CHECK;

bool has_learned_ranges(const Graph *graph);

bool pin_learned_ranges(Draft *draft) MUST_CHECK;

/* For a draft without samples, once its scale classes share their ranges. */
bool require_no_gaps(const Draft *draft) MUST_CHECK;

#endif
