#include "quantize/calibrate/priorities.h"

#include <math.h>

/* Past these, a figure says only that the output is lost, or that it is hardly rounded at all. */
static const double LEAST_SQNR = 0, MOST_SQNR = 50;

/* Each error is measured against the plain model's, so a decibel is worth the same everywhere. */
bool choose_priorities(Arena *arena, const Outputs *outputs, const Score *plain,
                       double **priorities) {
    TRY(ALLOCATE(arena, *priorities, outputs->count));
    for (size_t i = 0; i < outputs->count; i++)
        (*priorities)[i] = pow(10, fmin(fmax(plain[i].sqnr, LEAST_SQNR), MOST_SQNR) / 10);
    return true;
}

bool weigh_scores(Arena *arena, const Outputs *outputs, const double *priorities,
                  const Score *scores, Score **weighed) {
    TRY(DUPLICATE(arena, *weighed, scores, outputs->count));
    for (size_t i = 0; priorities && i < outputs->count; i++) {
        (*weighed)[i].signal /= priorities[i];
        (*weighed)[i].sqnr -= decibels(priorities[i], 1);
    }
    return true;
}
