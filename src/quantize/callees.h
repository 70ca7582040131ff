/* The bodies of loops and branches that could not be written out. Each is quantized by min and max,
 * between float inputs and outputs. */
#ifndef QUANTIZE_CALLEES_H
#define QUANTIZE_CALLEES_H

#include "quantize/attempt.h"

/* By graph, then tensor. NULL if the subject calls no graph. */
bool measure_callees(Arena *arena, const Subject *subject, Range ***ranges) MUST_CHECK;

/* A graph that no sample reached stays in float. */
bool lower_callees(const Subject *subject, const Study *study, Model *model) MUST_CHECK;

/* Replaces an attempt that fails the gate, if one passes with these graphs in int16 or in float. */
bool promote_callees(Arena *arena, const Subject *subject, const Study *study, const Draft *draft,
                     Attempt *attempt) MUST_CHECK;

#endif
