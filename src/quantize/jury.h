/* Samples with their float outputs, for the decisions that the proof has too few samples to make.
 */
#ifndef QUANTIZE_JURY_H
#define QUANTIZE_JURY_H

#include "quantize/calibrate/study.h"

/* Up to `most` usable samples: the held-out ones, then those that were least fitted to. */
bool jury_of_usable(Arena *arena, const Subject *subject, const Study *study, size_t most,
                    Baseline *jury) MUST_CHECK;

/* The first samples with that verdict, perhaps none. `count` says how many have it. */
bool jury_of_verdict(Arena *arena, const Subject *subject, const Study *study, Verdict verdict,
                     Baseline *jury, size_t *count) MUST_CHECK;

/* A score for each judged output. */
bool jury_scores(Arena *arena, const Subject *subject, const Baseline *jury, const Model *model,
                 Score **scores) MUST_CHECK;

#endif
