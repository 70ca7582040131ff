/* Follows one sample through the layers of both models, and measures each layer's error.
 *
 * The float graph runs twice. The first run and a backward sweep give each activation's true values
 * and gradient. In the second, every twin's values are imposed as soon as they are measured, so
 * that each float operator sees what the quantized one saw: what then differs is that layer's own
 * error, and its product with the gradient is what it does to the output. */
#ifndef ANALYSIS_TRACER_H
#define ANALYSIS_TRACER_H

#include "analysis/trace.h"

/* One thread's memory. */
typedef struct Tracer Tracer;

bool tracer_create(Arena *arena, const Trace *trace, Tracer **tracer) MUST_CHECK;

/* Both runners keep every tensor, and have just run the sample. `draw` picks the projection. */
bool tracer_run(Tracer *tracer, Runner *floats, const Runner *quantized, uint64_t draw) MUST_CHECK;

/* By twin, of the last run. */
const Reading *tracer_readings(const Tracer *tracer);

#endif
