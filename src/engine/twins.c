/* Finds the steps that packed the same weights in the same way. */
#include <stdlib.h>
#include <string.h>

#include "engine/plan.h"

static int by_source(const void *left, const void *right) {
    uintptr_t a = (uintptr_t)(*(PackedWeights *const *)left)->source;
    uintptr_t b = (uintptr_t)(*(PackedWeights *const *)right)->source;
    return (a > b) - (a < b);
}

static bool are_twins(const PackedWeights *a, const PackedWeights *b) {
    return a->source == b->source && a->first == b->first && a->end == b->end &&
           !memcmp(a->memory + a->first, b->memory + a->first, a->end - a->first);
}

bool plan_share_weights(Plan *plan) {
    SCOPED_ARENA(scratch);
    PackedWeights **all;
    size_t count = 0;
    TRY(ALLOCATE(&scratch, all, plan->stage_count));
    for (const Stage *stage = plan->stages; stage < plan->stages + plan->stage_count; stage++)
        if (stage->step.packed_weights) all[count++] = stage->step.packed_weights;
    qsort((void *)all, count, sizeof *all, by_source);
    for (size_t i = 1; i < count; i++) {
        const PackedWeights *before = all[i - 1];
        if (are_twins(before, all[i])) all[i]->twin = before->twin ? before->twin : before->memory;
    }
    return true;
}
