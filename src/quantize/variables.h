/* Resource variables. One that is never written again is a constant. One that starts at 0 and is
 * written by every call is recurrent state, and is quantized as if --state had named it. */
#ifndef QUANTIZE_VARIABLES_H
#define QUANTIZE_VARIABLES_H

#include "graph/graph.h"
#include "quantize/recipe.h"

typedef struct {
    Options handle; /* of its VAR_HANDLE */
    StatePair ports;
} LiftedVariable;

typedef struct {
    LiftedVariable *items;
    size_t count;
} LiftedVariables;

bool fold_fixed_variables(Model *model) MUST_CHECK;

/* Gives the main graph an input and an output in place of each such state, and adds the pair to the
 * recipe. Everything hangs on the model's arena. */
bool lift_variables(Model *model, TareRecipe *recipe, LiftedVariables *lifted) MUST_CHECK;

/* Makes them variables again in the quantized model, in the type that their readers want. */
bool restore_variables(Model *model, const LiftedVariables *lifted) MUST_CHECK;

#endif
