/* Chooses every range by its effect on the outputs, and levels each tensor's channels so that they
 * all use that range. */
#ifndef QUANTIZE_EQUALIZE_EQUALIZE_H
#define QUANTIZE_EQUALIZE_EQUALIZE_H

#include "quantize/calibrate/study.h"
#include "quantize/draft.h"

/* The draft computes the same afterwards, inside its ranges. */
bool equalize(const Subject *subject, const Study *study, Draft *draft) MUST_CHECK;

#endif
