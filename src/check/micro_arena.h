/* The arena that TFLite Micro's reference kernels need for a model. */
#ifndef CHECK_MICRO_ARENA_H
#define CHECK_MICRO_ARENA_H

#include "graph/graph.h"

typedef struct {
    size_t activations; /* and kernels' scratch memory: exactly as its planner lays them out */
    size_t total;       /* with an upper estimate of its bookkeeping */
} MicroArena;

bool estimate_micro_arena(const Model *model, MicroArena *arena) MUST_CHECK;

#endif
