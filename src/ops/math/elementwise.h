/* Each of these checks an operator's types and scales, and gives a map its kernel and settings. */
#ifndef OPS_MATH_ELEMENTWISE_H
#define OPS_MATH_ELEMENTWISE_H

#include "ops/math/map.h"

typedef bool MapChooser(const Operator *op, const Preparation *preparation, Map *map);

MapChooser choose_unary_codes, choose_binary_codes, choose_requantization;

/* For integers that stand for themselves, of any width. */
MapChooser choose_plain_arithmetic;

#endif
