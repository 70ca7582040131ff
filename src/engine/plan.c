#include "engine/plan.h"

#include "base/numbers.h"

static bool prepare_stage(void *context, size_t index, int worker) {
    (void)worker;
    Plan *plan = context;
    return stage_prepare(&plan->stages[index], plan->backend, plan->options.single_rounding);
}

static void reserve_scratch(Plan *plan, const Stage *stage) {
    size_t size = round_up(stage->step.scratch_size + KERNEL_OVERREAD, ARENA_ALIGNMENT);
    plan->scratch_size = MAX(plan->scratch_size, size);
}

static size_t own_shares(const Plan *plan, const Stage *stage) {
    const Step *step = &stage->step;
    if (stage_is_skipped(plan, stage)) return 0;
    return step->most_threads ? MIN(step->parts, step->most_threads) : step->parts;
}

/* Fetching data from another core's cache takes longer than most small steps do, so a stage keeps
 * the threads that made its inputs. */
static bool count_shares(Plan *plan) {
    enum { FAR_BYTES = 2048 }; /* less than this comes sooner than threads can meet */
    SCOPED_ARENA(scratch);
    size_t *makers; /* by tensor index */
    TRY(ALLOCATE(&scratch, makers, plan->graph->tensor_count));
    for (Stage *stage = plan->stages; stage < plan->stages + plan->stage_count; stage++) {
        size_t inherited = 0;
        for (size_t i = 0; i < stage->inputs.count; i++) {
            const Tensor *input = stage->inputs.items[i];
            if (input && tensor_bytes(input) >= FAR_BYTES)
                inherited = MAX(inherited, makers[input->index]);
        }
        size_t own = own_shares(plan, stage);
        stage->most_shares = own ? CLAMP(inherited, own, stage->step.parts) : 0;
        for (size_t i = 0; i < stage->outputs.count; i++)
            makers[stage->outputs.items[i]->index] = own ? stage->most_shares : inherited;
    }
    return true;
}

bool plan_create(Arena *arena, const Graph *graph, const PlanOptions *options, Plan **created) {
    Plan *plan;
    TRY(ALLOCATE(arena, plan, 1));
    *plan = (Plan){.graph = graph, .options = *options, .stage_count = graph->operator_count};
    TRY(backend_choose(&plan->backend) && ALLOCATE(arena, plan->stages, plan->stage_count));
    for (size_t i = 0; i < plan->stage_count; i++) {
        plan->stages[i].op = graph->operators[i];
        TRY(plan->stages[i].arena = arena_child(arena));
        plan->stages[i].operators = &plan->stages[i].op;
        plan->stages[i].operator_count = 1;
    }
    if (options->mode == PLAN_FUSED) TRY(plan_offer_borders(arena, plan));
    TRY(pool_for(options->pool, plan->stage_count, prepare_stage, plan));
    if (options->mode == PLAN_FUSED) TRY(plan_fuse(arena, plan) && plan_share_weights(plan));
    for (Stage *stage = plan->stages; stage < plan->stages + plan->stage_count; stage++) {
        reserve_scratch(plan, stage);
        stage->first_operand = plan->operand_count;
        plan->operand_count += stage->inputs.count + stage->outputs.count;
    }
    TRY(count_shares(plan) && control_plan(arena, graph, options, &plan->control));
    *created = plan;
    return plan_memory(arena, plan);
}

bool plan_refresh(Plan *plan, const Operator *op) {
    TRY(prepare_stage(plan, op->position, 0));
    Stage *stage = &plan->stages[op->position];
    reserve_scratch(plan, stage);
    stage->most_shares = own_shares(plan, stage);
    return true;
}

size_t plan_runner_size(const Plan *plan) {
    return plan->memory_size + plan->scratch_size;
}

size_t plan_stage_count(const Plan *plan) {
    return plan->stage_count;
}

const Operator *const *plan_stage_operators(const Plan *plan, size_t stage, size_t *count) {
    *count = plan->stages[stage].operator_count;
    return plan->stages[stage].operators;
}

bool stage_is_skipped(const Plan *plan, const Stage *stage) {
    if (plan->options.mode != PLAN_FUSED || !stage->step.is_view) return false;
    const Tensor *source = stage->inputs.items[0];
    return source && !source->data && !source->is_variable;
}
