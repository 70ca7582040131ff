/* The sets of tensors that share one scale, because operators that only move values join them. */
#ifndef QUANTIZE_SCALE_CLASSES_H
#define QUANTIZE_SCALE_CLASSES_H

#include "quantize/draft.h"
#include "quantize/partition.h"
#include "quantize/recipe.h"

/* Joins tensors by index, and pins the ranges that the runtimes fix. Where a join would cost a
 * tensor much of its precision it is left out, and lowering then puts a QUANTIZE between. */
bool find_scale_classes(Arena *arena, const TareRecipe *recipe, Draft *draft,
                        Partition *classes) MUST_CHECK;

/* Gives each class one range: its pinned member's, or else the union of all. */
bool share_ranges(Draft *draft, Partition classes) MUST_CHECK;

#endif
