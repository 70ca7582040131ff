/* How long a model takes. Times are in seconds. */
#ifndef REPORT_BENCH_H
#define REPORT_BENCH_H

#include "report/report.h"

typedef struct {
    const char *operators; /* "CONV_2D+ADD" */
    const char *output;
    Shape input_shape, output_shape;
    uint64_t macs;
    double median;
} StepTiming;

typedef struct {
    const char *backend;
    int threads;
    size_t runs, memory;
    uint64_t macs;
    double setup, fastest, median, ninetieth;
    StepTiming *steps; /* none without a profile */
    size_t step_count;
} Timing;

extern const Renderers bench_renderers;

#endif
