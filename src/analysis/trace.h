/* Follows one sample through the layers of both models, and sums up each layer's error.
 *
 * The float graph runs twice. The first run and a backward sweep give each activation's true values
 * and gradient. In the second, every twin's values are imposed as soon as they are measured, so
 * that each float operator sees what the quantized one saw: what then differs is that layer's own
 * error, and its product with the gradient is what it does to the output. */
#ifndef ANALYSIS_TRACE_H
#define ANALYSIS_TRACE_H

#include "analysis/comparison.h"
#include "analysis/match.h"
#include "engine/backward.h"

/* What all threads share. */
typedef struct {
    const Couple *couple;
    const Matching *matching;
    const Backward *backward;
    const Score *scores; /* for score_seed() */
    struct LayerTotals *totals;
    LayerError *layers; /* by twin; filled in by trace_finish */
    double effect;      /* of all layers together; likewise */
    size_t visits;
} Trace;

/* One thread's memory. */
typedef struct Tracer Tracer;

/* The layers go in `result`, and the rest in `arena`. Set the first four members before. */
bool trace_begin(Arena *arena, Arena *result, Trace *trace) MUST_CHECK;

bool tracer_create(Arena *arena, const Trace *trace, Tracer **tracer) MUST_CHECK;

/* Both runners keep every tensor, and have just run the sample. `draw` picks the projection. */
bool tracer_run(Tracer *tracer, Runner *floats, const Runner *quantized, uint64_t draw) MUST_CHECK;

/* Adds what the tracer last ran. One thread at a time. */
void trace_gather(Trace *trace, const Tracer *tracer, size_t sample);

void trace_finish(Trace *trace);

#endif
