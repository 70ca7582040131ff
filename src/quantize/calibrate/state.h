/* Recurrent state, which the application feeds back from an output to an input. */
#ifndef QUANTIZE_CALIBRATE_STATE_H
#define QUANTIZE_CALIBRATE_STATE_H

#include "quantize/subject.h"

/* Takes out of the recipe the pairs that only other signatures have. */
bool drop_others_states(Arena *arena, const Graph *graph, TareRecipe *recipe) MUST_CHECK;

/* By input: whether --state names it. Fails on a name that is no input. */
bool find_state_inputs(Arena *arena, const TareRecipe *recipe, const Graph *graph,
                       bool **is_state) MUST_CHECK;

/* Runs the samples in order as one stream, and gives the subject a feed in which each sample has
 * the state that those before it left. */
bool roll_state(Arena *arena, Subject *subject) MUST_CHECK;

#endif
