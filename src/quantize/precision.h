/* Which type each operator computes in. */
#ifndef QUANTIZE_PRECISION_H
#define QUANTIZE_PRECISION_H

#include "quantize/draft.h"
#include "quantize/recipe.h"

/* Whether the target runs this float operator in that type: int8, int16 or float32. */
bool operator_takes(const TareRecipe *recipe, const Operator *op, TareType type);

/* Whether neither the target nor its CPU has this float operator in int8. */
bool operator_needs_stand_in(const TareRecipe *recipe, const Operator *op);

/* Whether it reads or writes real numbers, so that its precision matters. */
bool operator_is_real(const Operator *op);

/* Whether an output comes from detection post-processing, which every target runs in float. */
bool ends_in_detection(const Graph *graph);

/* What --keep asks for the operator, or UNSTATED_TYPE. A pattern matches the name of its kind, such
 * as SOFTMAX, or of one of its outputs. */
TareType kept_precision(const TareRecipe *recipe, const Operator *op);

/* Fails on a --keep that matches no operator of the model. */
bool require_keeps_match(const TareRecipe *recipe, const Model *model) MUST_CHECK;

/* The scheme's type wherever the target has it and --keep does not say otherwise. The rest stay in
 * float or go to an accelerator's CPU. Where float is ruled out they get stand-ins, and one error
 * lists all that have none. */
bool choose_precisions(const TareRecipe *recipe, Draft *draft) MUST_CHECK;

/* Operators that only move values take the precision that all their neighbours have, so that no
 * value is rounded just to be moved. */
bool spread_precisions(const TareRecipe *recipe, Draft *draft) MUST_CHECK;

#endif
