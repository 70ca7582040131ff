#ifndef CHECK_SHAPES_H
#define CHECK_SHAPES_H

#include "graph/graph.h"

/* op_infer_shapes without the edit: says whether the outputs already have those shapes. */
bool confirm_shapes(const Operator *op, bool *confirmed) MUST_CHECK;

#endif
