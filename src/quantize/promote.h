/* Finding the tensors whose rounding costs the most, and sparing them that rounding. */
#ifndef QUANTIZE_PROMOTE_H
#define QUANTIZE_PROMOTE_H

#include "quantize/calibrate/study.h"
#include "quantize/draft.h"

typedef struct {
    size_t tensor; /* of the subject */
    double share;  /* of the rounding error at the outputs */
    double worth;  /* what the list is ordered by */
} Suspect;

typedef struct {
    Suspect *items; /* costliest first */
    size_t count;
} Suspects;

/* The draft has its final ranges, and the study has sensitivities. */
bool rank_suspects(Arena *arena, const Study *study, const Draft *draft,
                   Suspects *suspects) MUST_CHECK;

/* Orders them by their error beside what promoting them would cost in time. */
void put_cheap_suspects_first(const Graph *graph, Suspects suspects);

/* Raises the operators that make and read the tensor to that precision, or to float where they lack
 * int16, as far as the recipe allows. */
bool promote_tensor(const TareRecipe *recipe, Draft *draft, size_t tensor,
                    TareType precision) MUST_CHECK;

/* Of all multiply-accumulates. */
double float_work_share(const Draft *draft);

#endif
