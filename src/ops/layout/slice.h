/* What a SLICE or a STRIDED_SLICE keeps of its input. */
#ifndef OPS_LAYOUT_SLICE_H
#define OPS_LAYOUT_SLICE_H

#include "graph/graph.h"

typedef struct {
    int axis;
    int32_t first, count;
} AxisRange;

/* Whether its bounds are constants that keep one range of one axis, and all of the others. */
bool slice_keeps_range(const Operator *op, AxisRange *range);

#endif
