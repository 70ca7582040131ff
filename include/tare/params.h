/* The calculator: a scale and zero point, and what they do to some values. */
#ifndef TARE_PARAMS_H
#define TARE_PARAMS_H

#include "tare/affine.h"
#include "tare/report.h"

typedef enum {
    TARE_PARAMS_FROM_VALUES, /* their least and greatest */
    TARE_PARAMS_FROM_RANGE,
    TARE_PARAMS_GIVEN,
} TareParamsSource;

typedef struct {
    TareParamsSource source;
    float low, high; /* for TARE_PARAMS_FROM_RANGE */
    float scale;     /* these two for TARE_PARAMS_GIVEN */
    int32_t zero_point;
    const float *values;
    size_t value_count;
    TareCodes codes;
    bool symmetric;
    TareRounding rounding;
} TareParamsOptions;

/* Every number must be finite. The caller frees the report. */
TARE_API TareStatus tare_params(const TareParamsOptions *options, TareReport **report);

#endif
