/* Lowering turns a draft into integers. Whatever its ranges and precisions, the result is valid:
 * scales that a runtime would refuse are raised, and conversions go wherever neighbours differ. */
#ifndef QUANTIZE_LOWER_LOWER_H
#define QUANTIZE_LOWER_LOWER_H

#include "base/pool.h"
#include "quantize/draft.h"
#include "quantize/recipe.h"

/* Changes the draft's graph in place. Operators keep their outputs, and tensors their indices; the
 * float constants stay, unused, until the graph is pruned. */
bool lower_draft(const TareRecipe *recipe, Pool *pool, Draft *draft) MUST_CHECK;

/* The scale and zero point that a range gets as an activation of that type. */
TareAffine activation_affine(const TareRecipe *recipe, Range range, TareType type);

#endif
