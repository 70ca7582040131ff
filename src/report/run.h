/* What `tare run` wrote. */
#ifndef REPORT_RUN_H
#define REPORT_RUN_H

#include "report/report.h"
#include "tare/samples.h"

typedef struct {
    const char *path;
    size_t sample_count, array_count;
    const TareArray *arrays;
} Written;

extern const Renderers run_renderers;

#endif
