/* FlexBuffer maps, in which custom operators keep their options. */
#ifndef TFLITE_FLEXBUFFER_H
#define TFLITE_FLEXBUFFER_H

#include "base/arena.h"

/* Reads a number or a bool. Leaves `value` as it is when the key is absent or null. */
bool flexbuffer_number(Bytes map, const char *key, double *value) MUST_CHECK;

#endif
