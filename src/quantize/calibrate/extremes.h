/* How far each activation reaches on the samples. */
#ifndef QUANTIZE_CALIBRATE_EXTREMES_H
#define QUANTIZE_CALIBRATE_EXTREMES_H

#include "quantize/calibrate/loudness.h"
#include "quantize/calibrate/survey.h"

typedef struct {
    Range range;       /* empty for all but real activations */
    float lowest_peak; /* for the input of a softmax: the least of its rows' maxima */
    float power;       /* the mean square in the first sample; only at fast effort */
    /* Per channel, the largest of the samples' peaks, as rank_extremes keeps them; or NULL. */
    float *highs, *lows;
} Extremes;

/* How many of the ranked peaks belong to the tail. */
static inline size_t tail_depth(size_t samples) {
    return CLAMP(samples / 2, 1, TAIL_DEPTH);
}

/* Gives an entry for each tensor. Channels are told apart only if ranges will be optimized, and
 * only then may `loudness` be given, with an entry for each sample of the feed. */
bool measure_extremes(Arena *arena, const Subject *subject, const Survey *survey,
                      const SurveyNotes *notes, Loudness *loudness, Extremes **extremes) MUST_CHECK;

#endif
