#include <string.h>

#include "base/numbers.h"
#include "engine/plan.h"

#define FOREVER SIZE_MAX

typedef struct {
    size_t offset, size, last_use;
} Region;

typedef struct {
    Plan *plan;
    size_t *owners;    /* by tensor index: the tensor whose memory it shares, or itself */
    size_t *last_uses; /* by owner: a stage, or FOREVER */
    Region *live;      /* by offset */
    size_t live_count;
} Planner;

static void use_until(Planner *planner, TensorList list, size_t time) {
    for (size_t i = 0; i < list.count; i++) {
        if (!list.items[i]) continue;
        size_t *last = &planner->last_uses[planner->owners[list.items[i]->index]];
        *last = MAX(*last, time);
    }
}

static void find_lifetimes(Planner *planner) {
    const Plan *plan = planner->plan;
    const Graph *graph = plan->graph;
    for (size_t i = 0; i < graph->tensor_count; i++)
        planner->owners[i] = i;
    for (size_t time = 0; time < plan->stage_count; time++) {
        const Stage *stage = &plan->stages[time];
        if (stage_is_skipped(plan, stage))
            planner->owners[stage->outputs.items[0]->index] =
                planner->owners[stage->inputs.items[0]->index];
        use_until(planner, stage->inputs, time);
        use_until(planner, stage->outputs, time);
    }
    use_until(planner, graph->outputs, FOREVER);
    for (size_t i = 0; i < graph->tensor_count; i++) {
        bool kept =
            plan->options.mode == PLAN_KEEP_ALL || (plan->options.kept && plan->options.kept[i]);
        if (kept || !graph->tensors[i]->producer) planner->last_uses[planner->owners[i]] = FOREVER;
    }
}

/* The lowest gap that fits, which is the likeliest to be in cache. */
static void place(Planner *planner, const Tensor *tensor) {
    Plan *plan = planner->plan;
    size_t owner = planner->owners[tensor->index];
    if (owner != tensor->index) {
        plan->offsets[tensor->index] = plan->offsets[owner];
        return;
    }
    Region region = {.size = round_up(tensor_bytes(tensor), ARENA_ALIGNMENT),
                     .last_use = planner->last_uses[owner]};
    Region *next = planner->live, *end = next + planner->live_count++;
    for (; next < end && region.offset + region.size > next->offset; next++)
        region.offset = next->offset + next->size;
    memmove(next + 1, next, (size_t)(end - next) * sizeof *next);
    *next = region;
    plan->offsets[owner] = region.offset;
    plan->memory_size = MAX(plan->memory_size, region.offset + region.size + KERNEL_OVERREAD);
}

static void release_after(Planner *planner, size_t time) {
    size_t kept = 0;
    for (size_t i = 0; i < planner->live_count; i++)
        if (planner->live[i].last_use > time) planner->live[kept++] = planner->live[i];
    planner->live_count = kept;
}

bool plan_memory(Arena *arena, Plan *plan) {
    SCOPED_ARENA(scratch);
    const Graph *graph = plan->graph;
    Planner planner = {.plan = plan};
    TRY(ALLOCATE(arena, plan->offsets, graph->tensor_count));
    TRY(ALLOCATE(&scratch, planner.owners, graph->tensor_count));
    TRY(ALLOCATE(&scratch, planner.last_uses, graph->tensor_count));
    TRY(ALLOCATE(&scratch, planner.live, graph->tensor_count));
    find_lifetimes(&planner);
    for (size_t i = 0; i < graph->tensor_count; i++) {
        const Tensor *tensor = graph->tensors[i];
        plan->offsets[i] = NO_OFFSET;
        bool is_used = tensor->consumer_count || tensor_list_has(graph->inputs, tensor) ||
                       tensor_list_has(graph->outputs, tensor);
        if (is_used && !tensor->data && !tensor->producer) place(&planner, tensor);
    }
    for (size_t time = 0; time < plan->stage_count; time++) {
        TensorList outputs = plan->stages[time].outputs;
        for (size_t i = 0; i < outputs.count; i++)
            place(&planner, outputs.items[i]);
        release_after(&planner, time);
    }
    return true;
}
