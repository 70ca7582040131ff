/* Runs a model on every sample of a set, with its variables reset before each. */
#ifndef TARE_RUN_H
#define TARE_RUN_H

#include "tare/engine.h"
#include "tare/report.h"
#include "tare/samples.h"

/* All zeros is the default. */
typedef struct {
    TareEngineOptions engine; /* dynamic inputs take their sizes from the samples */
    bool raw;                 /* gives quantized tensors as codes, and not as float32 */
    TareMonitor monitor;      /* is warned if TFLite Micro would have stopped */
} TareRunOptions;

/* An array for each output and each kept tensor. Axis 0 counts samples, and takes the place of a
 * leading dimension of 1. It depends on nothing else, and never changes. */
typedef struct TareOutputs TareOutputs;

/* Here and below, `options` may be NULL. */
TARE_API TareStatus tare_run(const TareModel *model, const TareSamples *samples,
                             const TareRunOptions *options, TareOutputs **outputs);

/* The arrays are in C order, and valid until the outputs are freed. */
TARE_API const TareArray *tare_outputs_arrays(const TareOutputs *outputs, size_t *count);

TARE_API void tare_outputs_free(TareOutputs *outputs);

/* Streams the same arrays to an .npz file, which appears whole or not at all, and never replaces
 * the model or the samples. The report lists the arrays; the caller frees it. */
TARE_API TareStatus tare_run_to_file(const TareModel *model, const TareSamples *samples,
                                     const TareRunOptions *options, const char *path,
                                     TareReport **report);

#endif
