/* Everything that running the float graph on the samples tells. */
#ifndef QUANTIZE_CALIBRATE_STUDY_H
#define QUANTIZE_CALIBRATE_STUDY_H

#include "analysis/fidelity.h"
#include "quantize/calibrate/extremes.h"
#include "quantize/calibrate/screen.h"
#include "quantize/calibrate/sensitivity.h"

/* How far the tensors reach on some samples. Each array goes by tensor. */
typedef struct {
    Extremes *extremes;
    Range *visible;
    Range *ranges; /* by the recipe's method */
} Reach;

typedef struct {
    uint8_t *verdicts; /* by sample */
    Outputs outputs;
    Baseline baseline; /* of the held-out samples */
    Score *scores;     /* the float outputs' kinds and signals */

    Reach reach;
    const Reach *with_loud; /* NULL unless some samples are loud */
    Range **callee_ranges;
    bool widens_callees;        /* to int16 */
    double *priorities;         /* by judged output; NULL if they count alike */
    Sensitivity *sensitivities; /* by tensor; NULL at fast effort */
} Study;

/* Fills in all but the priorities and sensitivities, and deals out the subject's samples. */
bool study_subject(Arena *arena, Subject *subject, Study *study) MUST_CHECK;

/* Fills in the sensitivities, which allow for the priorities. */
bool study_sensitivity(Arena *arena, const Subject *subject, Study *study) MUST_CHECK;

/* The one figure that a model is improved by, in the sensitivities' units. */
bool study_loss(const Study *study, const Score *scores, double *loss) MUST_CHECK;

#endif
