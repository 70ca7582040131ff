/* How much an error in each channel of each tensor costs at the model's outputs. */
#ifndef QUANTIZE_CALIBRATE_SENSITIVITY_H
#define QUANTIZE_CALIBRATE_SENSITIVITY_H

#include "analysis/score.h"
#include "quantize/calibrate/extremes.h"

/* Independent errors of variance v in one channel add v * its gradient2 to score_loss(). */
typedef struct {
    const float *gradient2;      /* summed over the channel's positions, in an average sample */
    const float *live_gradient2; /* the same without the values that are 0, and so exact */
    const float *mean, *variance;

    /* A trial of clipping well inside what was seen: the bounds, and the loss that each would
     * cause. */
    const float *trial_highs, *trial_lows, *high_losses, *low_losses;
} Sensitivity;

/* An entry for each tensor, whose arrays are NULL for all but real activations. `scores` describes
 * the float outputs. */
bool measure_sensitivity(Arena *arena, const Subject *subject, const Outputs *outputs,
                         const Score *scores, const Extremes *extremes,
                         Sensitivity **sensitivities) MUST_CHECK;

#endif
