/* Runs a backward plan. */
#include <string.h>

#include "engine/backward_plan.h"
#include "engine/perturb.h"
#include "kernels/vector/vector.h"

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

struct Sweep {
    const Backward *backward;
    float **buffers; /* NULL for NO_BUFFER */
    void *scratch;
    void **operands;
};

bool sweep_create(Arena *arena, const Backward *backward, Sweep **result) {
    Sweep *sweep;
    TRY(ALLOCATE(arena, sweep, 1));
    sweep->backward = backward;
    TRY(ALLOCATE(arena, sweep->buffers, backward->buffer_count));
    for (size_t i = NO_BUFFER + 1; i < backward->buffer_count; i++)
        TRY(ALLOCATE(arena, sweep->buffers[i],
                     backward->buffer_elements[i] + KERNEL_OVERREAD / sizeof(float)));
    TRY(sweep->scratch = arena_allocate(arena, backward->scratch_size + KERNEL_OVERREAD, 1));
    *result = sweep;
    return ALLOCATE(arena, sweep->operands, backward->most_operands);
}

static void add_into(float *sum, const float *term, size_t count) {
    size_t i = 0;
    for (; i + LANES <= count; i += LANES)
        floats_store(sum + i, floats_load(sum + i) + floats_load(term + i));
    for (; i < count; i++)
        sum[i] += term[i];
}

/* Returns the end of the list. */
static void **list_buffers(const Sweep *sweep, const size_t *buffers, size_t count, void **list) {
    for (size_t i = 0; i < count; i++)
        *list++ = sweep->buffers[buffers[i]];
    return list;
}

static bool run_step(const Sweep *sweep, const Runner *runner, const BackwardStage *stage) {
    const Operator *op = stage->op;
    void **next = sweep->operands;
    for (size_t slot = 0; slot < op->inputs.count; slot++) {
        const Tensor *input = op->inputs.items[slot];
        *next++ = input && !input->data ? runner_tensor(runner, input) : stage->constants[slot];
    }
    for (size_t slot = 0; slot < op->outputs.count; slot++)
        *next++ = runner_tensor(runner, op->outputs.items[slot]);
    next = list_buffers(sweep, stage->output_buffers, op->outputs.count, next);
    list_buffers(sweep, stage->input_buffers, op->inputs.count, next);
    Call call = {sweep->operands, next, sweep->scratch, 0, stage->step.parts};
    return !call.end_part || stage->step.run(stage->step.parameters, &call) || fail_in_operator(op);
}

static bool run_action(const Sweep *sweep, Runner *runner, const Action *action,
                       const GradientObserver *observer) {
    const Tensor *tensor = action->tensor;
    const BackwardStage *stage = action->stage;
    float *target = sweep->buffers[action->target];
    switch (action->kind) {
    case ACTION_SEED:
        observer->seed(observer->context, action->source, runner_tensor(runner, tensor), target);
        break;
    case ACTION_CLEAR: memset(target, 0, tensor_bytes(tensor)); break;
    case ACTION_ADD:
        add_into(target, sweep->buffers[action->source], tensor_elements(tensor));
        break;
    case ACTION_OBSERVE:
        return observer->finished(observer->context, tensor, runner_tensor(runner, tensor), target);
    case ACTION_STEP: return run_step(sweep, runner, stage);
    case ACTION_PERTURB:
        list_buffers(sweep, stage->output_buffers, stage->op->outputs.count, sweep->operands);
        return perturb_input(runner, stage->op, tensor, sweep->operands,
                             sweep->buffers[action->source], target);
    }
    return true;
}

static bool run_actions(const Sweep *sweep, Runner *runner, const GradientObserver *observer) {
    for (size_t i = 0; i < sweep->backward->action_count; i++)
        TRY(run_action(sweep, runner, &sweep->backward->actions[i], observer));
    return true;
}

bool sweep_run(Sweep *sweep, Runner *runner, const GradientObserver *observer) {
#if defined(__x86_64__)
    /* Gradients behind a sure softmax are subnormal, which slows Intel's cores a hundredfold. */
    unsigned mode = _MM_GET_FLUSH_ZERO_MODE();
    _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
#endif
    bool succeeded = run_actions(sweep, runner, observer);
#if defined(__x86_64__)
    _MM_SET_FLUSH_ZERO_MODE(mode);
#endif
    return succeeded;
}
