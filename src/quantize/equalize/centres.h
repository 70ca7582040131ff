/* Offsets that centre each channel in its tensor's range. The layer before adds them to its bias,
 * and the layer after takes them out of its own. */
#ifndef QUANTIZE_EQUALIZE_CENTRES_H
#define QUANTIZE_EQUALIZE_CENTRES_H

#include "quantize/equalize/costs.h"

/* Notes them in the draft's choices, for the tensors that can have any. */
bool choose_centres(Draft *draft, const TensorCosts *costs) MUST_CHECK;

#endif
