/* The bodies of loops and branches that could not be written out. Each is quantized by min and max,
 * between float inputs and outputs. */
#ifndef QUANTIZE_CALLEES_H
#define QUANTIZE_CALLEES_H

#include "quantize/subject.h"

/* By graph, then tensor. NULL if the subject calls no graph. */
bool measure_callees(Arena *arena, const Subject *subject, Range ***ranges) MUST_CHECK;

/* A graph that no sample reached stays in float. */
bool lower_callees(const Subject *subject, Range *const *ranges, Model *model) MUST_CHECK;

#endif
