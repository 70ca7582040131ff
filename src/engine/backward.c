/* Schedules the backward pass, and prepares its steps. */
#include <string.h>

#include "base/numbers.h"
#include "engine/backward_plan.h"
#include "ops/descriptor.h"

typedef struct {
    Arena *arena;
    Backward *backward;
    size_t *buffer_of; /* by tensor index: where its gradient is being summed */
    size_t *idle;      /* buffers that are free again, the most recently used last */
    size_t idle_count;
} Scheduler;

static bool has_gradient(const Tensor *tensor) {
    return tensor && !tensor->data && tensor->type == TARE_FLOAT32;
}

static bool schedule(Scheduler *scheduler, Action action) {
    Backward *backward = scheduler->backward;
    return APPEND(scheduler->arena, backward->actions, backward->action_count, action);
}

/* The last buffer to be freed is the likeliest to be in cache, so it grows if it must. Sizes that
 * are far apart do not share, or in time every buffer would be as large as the largest. */
static size_t take_idle_buffer(Scheduler *scheduler, size_t elements) {
    enum { MOST_RATIO = 4 };
    for (size_t i = scheduler->idle_count; i-- > 0;) {
        size_t buffer = scheduler->idle[i], held = scheduler->backward->buffer_elements[buffer];
        if (MAX(held, elements) > MOST_RATIO * MIN(held, elements)) continue;
        scheduler->idle[i] = scheduler->idle[--scheduler->idle_count];
        return buffer;
    }
    return scheduler->backward->buffer_count;
}

static bool take_buffer(Scheduler *scheduler, const Tensor *tensor, size_t *buffer) {
    Backward *backward = scheduler->backward;
    *buffer = take_idle_buffer(scheduler, tensor_elements(tensor));
    if (*buffer == backward->buffer_count)
        TRY(APPEND(scheduler->arena, backward->buffer_elements, backward->buffer_count, 0));
    size_t *elements = &backward->buffer_elements[*buffer];
    *elements = MAX(*elements, tensor_elements(tensor));
    return true;
}

static void free_buffer(Scheduler *scheduler, size_t buffer) {
    if (buffer != NO_BUFFER) scheduler->idle[scheduler->idle_count++] = buffer;
}

/* The first term of a gradient is adopted, not copied. */
static bool add_term(Scheduler *scheduler, const Tensor *tensor, size_t term) {
    size_t *sum = &scheduler->buffer_of[tensor->index];
    if (*sum == NO_BUFFER) {
        *sum = term;
        return true;
    }
    free_buffer(scheduler, term);
    return schedule(scheduler, (Action){ACTION_ADD, tensor, *sum, term});
}

static bool observe(Scheduler *scheduler, const Tensor *tensor) {
    size_t buffer = scheduler->buffer_of[tensor->index];
    return buffer == NO_BUFFER || schedule(scheduler, (Action){ACTION_OBSERVE, tensor, buffer});
}

static bool schedule_step(Scheduler *scheduler, BackwardStage *stage) {
    TensorList inputs = stage->op->inputs, outputs = stage->op->outputs;
    for (size_t slot = 0; slot < outputs.count; slot++) {
        size_t *buffer = &stage->output_buffers[slot];
        if (*buffer != NO_BUFFER || !has_gradient(outputs.items[slot])) continue;
        TRY(take_buffer(scheduler, outputs.items[slot], buffer));
        TRY(schedule(scheduler, (Action){ACTION_CLEAR, outputs.items[slot], *buffer}));
    }
    TRY(ALLOCATE(scheduler->arena, stage->input_buffers, inputs.count));
    for (size_t slot = 0; slot < inputs.count; slot++)
        if (has_gradient(inputs.items[slot]))
            TRY(take_buffer(scheduler, inputs.items[slot], &stage->input_buffers[slot]));
    TRY(schedule(scheduler, (Action){ACTION_STEP, .stage = stage}));
    for (size_t slot = 0; slot < inputs.count; slot++)
        if (has_gradient(inputs.items[slot]))
            TRY(add_term(scheduler, inputs.items[slot], stage->input_buffers[slot]));
    return true;
}

static bool schedule_perturbation(Scheduler *scheduler, BackwardStage *stage) {
    TensorList inputs = stage->op->inputs;
    for (size_t slot = 0; slot < inputs.count; slot++) {
        const Tensor *input = inputs.items[slot];
        bool repeated = tensor_list_has((TensorList){inputs.items, slot}, input);
        if (!has_gradient(input) || input->is_variable || repeated) continue;
        size_t term, saved;
        TRY(take_buffer(scheduler, input, &term) && take_buffer(scheduler, input, &saved));
        TRY(schedule(scheduler, (Action){ACTION_PERTURB, input, term, saved, stage}));
        free_buffer(scheduler, saved);
        TRY(add_term(scheduler, input, term));
    }
    return true;
}

/* The float tensor behind a QUANTIZE and DEQUANTIZE pair, as training leaves them; or NULL. */
static const Tensor *before_rounding(const Operator *op) {
    const Operator *before = op->code == OP_DEQUANTIZE ? op->inputs.items[0]->producer : NULL;
    bool paired = before && before->code == OP_QUANTIZE && has_gradient(before->inputs.items[0]);
    return paired ? before->inputs.items[0] : NULL;
}

static bool schedule_operator(Scheduler *scheduler, const Operator *op) {
    bool reached = false, has_source = false;
    for (size_t slot = 0; slot < op->outputs.count; slot++) {
        TRY(observe(scheduler, op->outputs.items[slot]));
        reached |= scheduler->buffer_of[op->outputs.items[slot]->index] != NO_BUFFER;
    }
    if (!reached) return true;
    if (before_rounding(op))
        return add_term(scheduler, before_rounding(op),
                        scheduler->buffer_of[op->outputs.items[0]->index]);

    BackwardStage *stage;
    TRY(ALLOCATE(scheduler->arena, stage, 1));
    TRY(ALLOCATE(scheduler->arena, stage->output_buffers, op->outputs.count));
    stage->op = op;
    for (size_t slot = 0; slot < op->outputs.count; slot++)
        stage->output_buffers[slot] = scheduler->buffer_of[op->outputs.items[slot]->index];
    for (size_t slot = 0; slot < op->inputs.count; slot++)
        has_source |= has_gradient(op->inputs.items[slot]);
    const OpDescriptor *descriptor = op_descriptor(op);
    if (has_source && descriptor && descriptor->prepare_gradient)
        TRY(schedule_step(scheduler, stage));
    else
        TRY(schedule_perturbation(scheduler, stage));
    for (size_t slot = 0; slot < op->outputs.count; slot++)
        free_buffer(scheduler, stage->output_buffers[slot]);
    return true;
}

static bool schedule_graph(Arena *arena, const Graph *graph, TensorList seeds, Backward *backward) {
    SCOPED_ARENA(scratch);
    Scheduler scheduler = {arena, backward};
    size_t most_buffers = graph->tensor_count + 2;
    for (size_t i = 0; i < graph->operator_count; i++)
        most_buffers += graph->operators[i]->inputs.count;
    TRY(ALLOCATE(&scratch, scheduler.buffer_of, graph->tensor_count));
    TRY(ALLOCATE(&scratch, scheduler.idle, most_buffers));
    TRY(APPEND(arena, backward->buffer_elements, backward->buffer_count, 0)); /* NO_BUFFER */

    for (size_t i = 0; i < seeds.count; i++) {
        size_t term;
        if (!has_gradient(seeds.items[i])) continue;
        TRY(take_buffer(&scheduler, seeds.items[i], &term));
        TRY(schedule(&scheduler, (Action){ACTION_SEED, seeds.items[i], term, i}));
        TRY(add_term(&scheduler, seeds.items[i], term));
    }
    for (size_t i = graph->operator_count; i-- > 0;)
        TRY(schedule_operator(&scheduler, graph->operators[i]));
    for (size_t i = 0; i < graph->tensor_count; i++)
        if (!graph->tensors[i]->producer && !graph->tensors[i]->is_variable)
            TRY(observe(&scheduler, graph->tensors[i]));
    return true;
}

typedef struct {
    Backward *backward;
    const Backend *backend;
    Arena *arenas[MAX_THREADS];
} Packing;

static bool prepare_action(void *context, size_t index, int worker) {
    const Packing *packing = context;
    const Action *action = &packing->backward->actions[index];
    if (action->kind != ACTION_STEP) return true;
    BackwardStage *stage = action->stage;
    const Operator *op = stage->op;
    Preparation preparation = {packing->arenas[worker], packing->backend};
    stage->step = (Step){.parts = 1};
    if (!op_descriptor(op)->prepare_gradient(op, &preparation, &stage->step))
        return fail_in_operator(op);

    TRY(ALLOCATE(preparation.arena, stage->constants, op->inputs.count));
    for (size_t slot = 0; slot < op->inputs.count && !stage->step.packs_constants; slot++) {
        const Tensor *input = op->inputs.items[slot];
        if (!input || !input->data) continue;
        void *padded = arena_allocate(preparation.arena, input->data_size + KERNEL_OVERREAD, 1);
        TRY(padded);
        stage->constants[slot] = memcpy(padded, input->data, input->data_size);
    }
    return true;
}

bool backward_create(Arena *arena, const Graph *graph, TensorList seeds, Pool *pool,
                     Backward **result) {
    Backward *backward;
    TRY(ALLOCATE(arena, backward, 1));
    TRY(schedule_graph(arena, graph, seeds, backward));

    Packing packing = {backward};
    TRY(backend_choose(&packing.backend));
    for (int worker = 0; worker < pool_size(pool); worker++)
        TRY(packing.arenas[worker] = arena_child(arena));
    TRY(pool_for(pool, backward->action_count, prepare_action, &packing));

    for (size_t i = 0; i < backward->action_count; i++) {
        const BackwardStage *stage = backward->actions[i].stage;
        if (!stage) continue;
        size_t operands = 2 * (stage->op->inputs.count + stage->op->outputs.count);
        backward->most_operands = MAX(backward->most_operands, operands);
        backward->scratch_size = MAX(backward->scratch_size, stage->step.scratch_size);
    }
    *result = backward;
    return true;
}
