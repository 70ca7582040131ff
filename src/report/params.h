/* The calculator's working. */
#ifndef REPORT_PARAMS_H
#define REPORT_PARAMS_H

#include "report/report.h"
#include "tare/params.h"

typedef struct {
    TareParamsOptions asked; /* with the values' range, if that is the source */
    TareAffine affine;
    float covered[2];
    int32_t *codes; /* these four have an entry for each value */
    float *restored, *errors;
    bool *clipped;
} Working;

extern const Renderers params_renderers;

#endif
