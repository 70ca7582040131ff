/* One way of quantizing the subject, carried through to its proof. */
#ifndef QUANTIZE_ATTEMPT_H
#define QUANTIZE_ATTEMPT_H

#include "quantize/calibrate/study.h"
#include "quantize/draft.h"

typedef struct {
    Arena *arena; /* holds all the rest; free it to discard the attempt */
    Draft draft;  /* as it was lowered */
    Model *model; /* pruned, with its operators' versions set */
    Score *scores;
    double loss;
} Attempt;

/* The precisions that the recipe asks for. Needs no study, so that a refusal comes at once. */
bool draft_precisions(const Subject *subject, Draft *draft) MUST_CHECK;

/* Adds the calibrated, the learned and the pinned ranges. Here and below there is no study when
 * there are no samples, and then no pass may run. */
bool draft_ranges(const Subject *subject, const Study *study, Draft *draft) MUST_CHECK;

/* Runs the recipe's passes on a copy of the draft, lowers it, and proves it. */
bool make_attempt(Arena *arena, const Subject *subject, const Study *study, const Draft *draft,
                  Attempt *attempt) MUST_CHECK;

/* The same with the ranges as they are, and each weight rounded to its nearest code. */
bool make_plain_attempt(Arena *arena, const Subject *subject, const Study *study,
                        const Draft *draft, Attempt *attempt) MUST_CHECK;

/* Makes a model that was edited fit to write. */
bool finish_model(Model *model) MUST_CHECK;

#endif
