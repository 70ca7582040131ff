/* How well a would-be twin's values follow the original's, as they are or rescaled by channel. */
#ifndef ANALYSIS_FIT_H
#define ANALYSIS_FIT_H

#include "analysis/leeway.h"
#include "analysis/twin.h"
#include "engine/engine.h"

/* Runners of the two graphs, a pair for each of a few samples. */
typedef struct {
    Runner **floats, **quantized;
    size_t count;
    size_t rows; /* about how many to read of a tensor, from all together */
} Probes;

typedef struct {
    double plain_sqnr;      /* clipping aside */
    double rescaled_sqnr;   /* of the variation within channels */
    double improvement;     /* the plain error over the rescaled, as energies */
    float *gains, *offsets; /* as in Twin */
    float low, high;        /* of the original's values */
} Fit;

/* `parent` is NULL, or a twin with as many channels, whose gains are kept if they fit as well. */
bool fit_twin(Arena *arena, const Twin *twin, const Twin *parent, Leeway leeway,
              const Probes *probes, Fit *fit) MUST_CHECK;

#endif
