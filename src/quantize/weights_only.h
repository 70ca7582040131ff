/* The schemes that leave activations in float: dynamic and float16. They need no samples. */
#ifndef QUANTIZE_WEIGHTS_ONLY_H
#define QUANTIZE_WEIGHTS_ONLY_H

#include "quantize/account.h"

/* Changes every graph of the model. */
bool quantize_weights_only(const TareRecipe *recipe, Model *model) MUST_CHECK;

/* Where the subject has a feed, proves the model on it, and fails if it does not pass the gate. */
bool prove_weights_only(Subject *subject, const Model *quantized, Arena *account_arena,
                        GraphAccount *account) MUST_CHECK;

/* Fails if the recipe would only widen the source's weights. */
bool require_shrinkable(const TareRecipe *recipe, const Model *source) MUST_CHECK;

#endif
