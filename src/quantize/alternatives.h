/* Other ways to quantize, which replace an attempt if they do better on the samples. */
#ifndef QUANTIZE_ALTERNATIVES_H
#define QUANTIZE_ALTERNATIVES_H

#include "quantize/attempt.h"

/* Ranges that cover the loud samples too. If they win, the study and the draft become theirs. */
bool try_covering_loud_samples(Arena *arena, Subject *subject, Study *study, Draft *draft,
                               Attempt *attempt) MUST_CHECK;

/* Plain ranges and nearest weights: the passes stay only if they help on held-out samples. */
bool try_without_passes(Arena *arena, const Subject *subject, const Study *study,
                        const Draft *draft, Attempt *attempt) MUST_CHECK;

#endif
