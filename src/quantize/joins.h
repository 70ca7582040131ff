/* Outputs that join unlike parts, such as boxes and scores, which one scale cannot serve. */
#ifndef QUANTIZE_JOINS_H
#define QUANTIZE_JOINS_H

#include "quantize/draft.h"
#include "quantize/recipe.h"

/* Replaces each joined output by its parts, named NAME_0, NAME_1 and so on in signatures, and sets
 * `has_split` if there is one. */
bool split_joined_outputs(Graph *graph, bool *has_split) MUST_CHECK;

/* Where outputs are float anyway, joins unlike parts after they are dequantized. */
void join_outputs_in_float(const TareRecipe *recipe, Draft *draft);

#endif
