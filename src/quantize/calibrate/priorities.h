/* How much each output's error counts. Counted alike, an output that rounding hurts badly would buy
 * a little for itself with the ruin of one that it hardly hurts. */
#ifndef QUANTIZE_CALIBRATE_PRIORITIES_H
#define QUANTIZE_CALIBRATE_PRIORITIES_H

#include "analysis/score.h"
#include "base/arena.h"

/* A factor for each judged output, from the scores of a plainly quantized model. */
bool choose_priorities(Arena *arena, const Outputs *outputs, const Score *plain,
                       double **priorities) MUST_CHECK;

/* A copy of the scores in which each output's noise counts that many times. `priorities` may be
 * NULL. */
bool weigh_scores(Arena *arena, const Outputs *outputs, const double *priorities,
                  const Score *scores, Score **weighed) MUST_CHECK;

#endif
