/* Class numbers. */
#ifndef DATA_LABELS_H
#define DATA_LABELS_H

#include "data/array.h"

bool class_number(double value, int32_t *label) MUST_CHECK;

/* From a whole number for each of `count` samples, or a one-hot row for each. */
bool labels_from_array(Arena *arena, const Array *array, size_t count,
                       const int32_t **labels) MUST_CHECK;

#endif
