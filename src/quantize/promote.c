#include "quantize/promote.h"

#include <stdlib.h>

#include "ops/descriptor.h"
#include "quantize/equalize/costs.h"
#include "quantize/precision.h"

/* A tensor beside a quarter of the work must cause twice the error of one that is free to promote.
 */
static const double WORK_PENALTY = 4;

static int by_falling_worth(const void *a, const void *b) {
    const Suspect *first = a, *second = b;
    if (first->worth != second->worth) return first->worth < second->worth ? 1 : -1;
    return first->tensor > second->tensor ? 1 : -1;
}

static void sort_suspects(Suspects suspects) {
    if (suspects.count)
        qsort(suspects.items, suspects.count, sizeof *suspects.items, by_falling_worth);
}

bool rank_suspects(Arena *arena, const Study *study, const Draft *draft, Suspects *suspects) {
    double *losses, total = 0;
    TRY(predict_rounding_losses(arena, study, draft, &losses));
    for (size_t t = 0; t < draft->choice_count; t++) {
        size_t origin = draft->choices[t].origin;
        total += losses[t];
        if (origin == t || origin == NO_ORIGIN) continue;
        losses[origin] += losses[t];
        losses[t] = 0;
    }
    *suspects = (Suspects){0};
    for (size_t t = 0; t < draft->choice_count; t++)
        if (losses[t] > 0)
            TRY(APPEND(arena, suspects->items, suspects->count,
                       (Suspect){t, losses[t] / total, losses[t]}));
    sort_suspects(*suspects);
    return true;
}

static bool promote_operator(const TareRecipe *recipe, Draft *draft, const Operator *op,
                             TareType precision) {
    TareType present = draft_precision(draft, op);
    if (!type_is_code(present) || kept_precision(recipe, op) != UNSTATED_TYPE) return false;
    if (!operator_takes(recipe, op, precision)) precision = TARE_FLOAT32;
    if (precision == present || !operator_takes(recipe, op, precision)) return false;
    draft_set_precision(draft, op, precision);
    return true;
}

/* Promoting a tensor slows its producer and its consumers. */
static double work_around(const Tensor *tensor) {
    double work = tensor->producer ? (double)op_macs(tensor->producer) : 0;
    for (size_t i = 0; i < tensor->consumer_count; i++)
        work += (double)op_macs(tensor->consumers[i]);
    return work;
}

void put_cheap_suspects_first(const Graph *graph, Suspects suspects) {
    double all = graph_work(graph);
    for (size_t i = 0; i < suspects.count; i++) {
        Suspect *suspect = &suspects.items[i];
        suspect->worth = suspect->share /
                         (1 + WORK_PENALTY * work_around(graph->tensors[suspect->tensor]) / all);
    }
    sort_suspects(suspects);
}

bool promote_tensor(const TareRecipe *recipe, Draft *draft, size_t tensor, TareType precision) {
    SCOPED_ARENA(scratch);
    TensorList carriers = {0}; /* of the same values, which must not be rounded either */
    TRY(APPEND(&scratch, carriers.items, carriers.count, draft->graph->tensors[tensor]));
    if (carriers.items[0]->producer)
        promote_operator(recipe, draft, carriers.items[0]->producer, precision);
    for (size_t next = 0; next < carriers.count; next++) {
        const Tensor *carrier = carriers.items[next];
        for (size_t i = 0; i < carrier->consumer_count; i++) {
            const Operator *op = carrier->consumers[i];
            if (!promote_operator(recipe, draft, op, precision)) continue;
            for (size_t k = 0;
                 op_descriptor(op)->traits & TRAIT_MOVES_DATA && k < op->outputs.count; k++)
                TRY(APPEND(&scratch, carriers.items, carriers.count, op->outputs.items[k]));
        }
    }
    return true;
}

double float_work_share(const Draft *draft) {
    double all = 1, in_float = 0;
    for (size_t i = 0; i < draft->graph->operator_count; i++) {
        const Operator *op = draft->graph->operators[i];
        all += (double)op_macs(op);
        if (!type_is_code(draft_precision(draft, op))) in_float += (double)op_macs(op);
    }
    return in_float / all;
}
