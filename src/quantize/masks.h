/* Masks: values such as -1e9 and -inf, which are added to put others out of sight. */
#ifndef QUANTIZE_MASKS_H
#define QUANTIZE_MASKS_H

#include "quantize/draft.h"

/* Whether the tensor is only moved and added on its way to a softmax, so that it may hold -inf. */
bool is_softmax_mask(const Graph *graph, const Tensor *tensor);

/* Cuts each bias that saturates its channel, whatever the input, to a size that still does. A mask
 * that was folded into a bias would otherwise overflow the layer's arithmetic. */
bool cut_saturating_biases(Draft *draft) MUST_CHECK;

#endif
