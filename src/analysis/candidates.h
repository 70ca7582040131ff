/* Which of a quantized graph's tensors might be the twin of a float one, by name and by place. */
#ifndef ANALYSIS_CANDIDATES_H
#define ANALYSIS_CANDIDATES_H

#include "analysis/pair.h"
#include "analysis/twin.h"

enum { MAX_CANDIDATES = 8 };

typedef struct {
    Twin twin;
    bool is_named;    /* as the original is, or is the same output */
    bool is_reserved; /* by its name, for a tensor that comes later */
    bool is_reached;  /* from the twin of the original's nearest ancestor that has one */
    bool is_in_place; /* and by as many operators, the last of which is the same */
} Candidate;

typedef struct Finder Finder;

bool finder_create(Arena *arena, const Pair *pair, Finder **finder) MUST_CHECK;

/* Take the float graph's activations in the order of execution: list each one's candidates, and
 * then settle on one of them, or on NULL. Returns their number. */
size_t finder_list(Finder *finder, const Tensor *original, Candidate candidates[MAX_CANDIDATES]);
void finder_settle(Finder *finder, const Tensor *original, const Twin *twin);

#endif
