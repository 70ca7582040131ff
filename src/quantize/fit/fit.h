/* Fits each layer's integer weights and bias, in order, to the codes that the layers before it
 * really give, so that it makes up for their errors as well as its own. */
#ifndef QUANTIZE_FIT_FIT_H
#define QUANTIZE_FIT_FIT_H

#include "quantize/draft.h"
#include "quantize/subject.h"

/* `lowered` is a clone of the draft's graph, lowered but not yet pruned. */
bool fit_layers(const Subject *subject, const Draft *draft, Graph *lowered) MUST_CHECK;

#endif
