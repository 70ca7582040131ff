/* Times whole inferences, on random input that changes from one to the next. */
#ifndef TARE_BENCH_H
#define TARE_BENCH_H

#include "tare/engine.h"
#include "tare/report.h"

/* All zeros is the default. */
typedef struct {
    TareEngineOptions engine;
    double seconds; /* how long to measure; 0 for one second */
    bool profile;   /* then times each step, for as long again */
    TareMonitor monitor;
} TareBenchOptions;

/* `options` may be NULL. The caller frees the report. */
TARE_API TareStatus tare_bench(const TareModel *model, const TareBenchOptions *options,
                               TareReport **report);

#endif
