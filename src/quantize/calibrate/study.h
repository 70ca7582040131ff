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
    Sensitivity *sensitivities; /* by tensor; NULL at fast effort */
} Study;

/* Also deals out the subject's samples. */
bool study_subject(Arena *arena, Subject *subject, Study *study) MUST_CHECK;

#endif
