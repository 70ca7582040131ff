/* The part of each tensor's range that its consumers can tell apart. A sigmoid gives the same code
 * for -7 and for -1e9, so no step should be spent between them. */
#ifndef QUANTIZE_CALIBRATE_VISIBLE_H
#define QUANTIZE_CALIBRATE_VISIBLE_H

#include "quantize/calibrate/extremes.h"

/* By tensor: values past either end may saturate. `logits` marks, by tensor, the outputs that the
 * application puts through a sigmoid; it may be NULL. */
bool find_visible_ranges(Arena *arena, const Subject *subject, const Extremes *extremes,
                         const bool *logits, Range **visible) MUST_CHECK;

/* Keeps only those ends of `visible` that `seen` reaches absurdly far past, as masks do. */
Range visible_past_masks(Range seen, Range visible);

/* The LOGISTIC whose output the MUL multiplies by its input, making a SiLU; else NULL. */
Operator *silu_gate(const Operator *multiply);

#endif
