/* The user's statement of what pixels become. */
#ifndef DATA_NORMALIZE_H
#define DATA_NORMALIZE_H

#include "tare/samples.h"
#include "tflite/tflite.h"

/* TareSampleOptions has the forms. "model" gives a count of 0. */
bool normalization_parse(const char *text, TareColors colors, Normalization *result) MUST_CHECK;

/* The least and greatest values that pixels can become. */
void normalization_range(const Normalization *normalization, float *low, float *high);

#endif
