/* How far each tensor of a quantized graph may differ from its original by design, which is as far
 * as its readers can undo. Any other difference is error, however well a line fits it. */
#ifndef ANALYSIS_LEEWAY_H
#define ANALYSIS_LEEWAY_H

#include "analysis/pair.h"

typedef enum {
    LEEWAY_GAIN,   /* a gain and an offset in each channel */
    LEEWAY_OFFSET, /* an offset, as when a bias has moved to another term of a sum */
    LEEWAY_NONE,
} Leeway;

/* By the quantized graph's tensor index. */
bool leeways_find(Arena *arena, const Pair *pair, Leeway **leeways) MUST_CHECK;

#endif
