#include <string.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "engine/pacer.h"
#include "engine/plan.h"

enum { NOTICE_KINDS = 1 };

struct Runner {
    const Plan *plan;
    Pool *pool;
    size_t threads, threads_in_use;
    bool is_paced; /* some stage would take several */
    Pacer pacer;
    Control *control;
    uint8_t *memory;
    void **addresses; /* by tensor index */
    void **inputs;
    TensorList variables;
    void **operands;    /* each stage's inputs and outputs */
    bool operands_move; /* since tensors can be bound, or constants replaced */
    Arena *scratch_arena;
    uint8_t *scratch;
    size_t scratch_size;
    _Atomic(const Operator *) noticed[NOTICE_KINDS];
};

static void *planned_address(const Runner *runner, const Tensor *tensor) {
    size_t offset = runner->plan->offsets[tensor->index];
    return offset == NO_OFFSET ? (void *)tensor->data : runner->memory + offset;
}

/* It grows only after plan_refresh has chosen a hungrier kernel. */
static bool fit_scratch(Runner *runner) {
    size_t size = runner->plan->scratch_size;
    if (runner->scratch && runner->scratch_size >= size) return true;
    arena_free(runner->scratch_arena);
    runner->scratch_size = size;
    runner->scratch = arena_allocate(runner->scratch_arena, runner->threads, size);
    return runner->scratch;
}

static void find_operands(Runner *runner, size_t first, size_t end) {
    for (const Stage *stage = runner->plan->stages + first; stage < runner->plan->stages + end;
         stage++) {
        void **operand = runner->operands + stage->first_operand;
        for (size_t i = 0; i < stage->inputs.count; i++) {
            const Tensor *input = stage->inputs.items[i];
            *operand++ = input && !input->data ? runner_tensor(runner, input) : stage->constants[i];
        }
        for (size_t i = 0; i < stage->outputs.count; i++)
            *operand++ = runner_tensor(runner, stage->outputs.items[i]);
    }
}

bool runner_create(Arena *arena, const Plan *plan, Pool *pool, Runner **created) {
    const Graph *graph = plan->graph;
    Runner *runner;
    TRY(ALLOCATE(arena, runner, 1));
    *runner = (Runner){.plan = plan, .pool = pool, .threads = (size_t)pool_size(pool)};
    runner->threads_in_use = runner->threads;
    for (size_t i = 0; runner->threads > 1 && i < plan->stage_count; i++)
        runner->is_paced |= plan->stages[i].most_shares > 1;
    TRY(ALLOCATE(arena, runner->memory, plan->memory_size));
    TRY(ALLOCATE(arena, runner->addresses, graph->tensor_count));
    TRY(ALLOCATE(arena, runner->inputs, graph->inputs.count));
    TRY(ALLOCATE(arena, runner->operands, plan->operand_count));
    TRY((runner->scratch_arena = arena_child(arena)) && fit_scratch(runner));
    for (size_t i = 0; i < graph->tensor_count; i++) {
        Tensor *tensor = graph->tensors[i];
        runner->addresses[i] = planned_address(runner, tensor);
        if (tensor->is_variable && !tensor->data && runner->addresses[i])
            TRY(APPEND(arena, runner->variables.items, runner->variables.count, tensor));
    }
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const Tensor *input = graph->inputs.items[i];
        REQUIRE(!input->data, "the input \"%s\" is a constant", input->name);
        runner->inputs[i] = runner_tensor(runner, input);
    }
    TRY(control_create(arena, plan->control, pool, &runner->control));
    runner->operands_move = plan->options.mode != PLAN_FUSED;
    find_operands(runner, 0, plan->stage_count);
    runner_reset(runner);
    *created = runner;
    return true;
}

void *runner_tensor(const Runner *runner, const Tensor *tensor) {
    return runner->addresses[tensor->index];
}

void *const *runner_inputs(const Runner *runner) {
    return runner->inputs;
}

void runner_bind(Runner *runner, const Tensor *tensor, void *memory) {
    runner->operands_move = true;
    runner->addresses[tensor->index] = memory ? memory : planned_address(runner, tensor);
    TensorList inputs = runner->plan->graph->inputs;
    for (size_t i = 0; !tensor->producer && i < inputs.count; i++)
        runner->inputs[i] = runner_tensor(runner, inputs.items[i]);
}

void runner_reset(Runner *runner) {
    control_reset(runner->control);
    for (size_t i = 0; i < runner->variables.count; i++) {
        const Tensor *tensor = runner->variables.items[i];
        bool has_zero_point = tensor->type == TARE_INT8 && tensor->quantization.count;
        memset(runner_tensor(runner, tensor),
               has_zero_point ? tensor->quantization.zero_points[0] : 0, tensor_bytes(tensor));
    }
}

static size_t count_shares(void *context, size_t index) {
    const Runner *runner = context;
    return MIN(runner->plan->stages[index].most_shares, runner->threads_in_use);
}

static bool run_share(void *context, size_t index, size_t share, int worker) {
    Runner *runner = context;
    const Stage *stage = &runner->plan->stages[index];
    void **inputs = runner->operands + stage->first_operand;
    const Step *step = &stage->step;
    size_t shares = count_shares(runner, index);
    unsigned notices = 0;
    Call call = {.inputs = inputs,
                 .outputs = inputs + stage->inputs.count,
                 .scratch = runner->scratch + (size_t)worker * runner->scratch_size,
                 .first_part = share ? step->parts * share / shares : 0,
                 .end_part = share + 1 < shares ? step->parts * (share + 1) / shares : step->parts,
                 .notices = &notices,
                 .followers = stage->followers.count ? &stage->followers : NULL};
    TRY(step->run(step->parameters, &call) || fail_in_operator(stage->op));
    for (; notices; notices &= notices - 1)
        runner->noticed[__builtin_ctz(notices)] = stage->op;
    return true;
}

static bool run_stages(Runner *runner, size_t first, size_t end) {
    if (runner->operands_move) find_operands(runner, first, end);
    return pool_run_phases(runner->pool, &(Phases){first, end, count_shares, run_share, runner});
}

bool runner_run_span(Runner *runner, size_t first, size_t end, const Observer *observer) {
    TRY(fit_scratch(runner));
    if (!observer && !runner->control) return run_stages(runner, first, end);
    for (size_t i = first; i < end; i++) {
        const Operator *op = runner->plan->stages[i].op;
        if (runner->control && op_is_control(op))
            TRY(control_run(runner->control, runner->plan->graph, op, runner, observer));
        else
            TRY(run_stages(runner, i, i + 1));
        if (observer) TRY(observer->after(observer->context, op, runner));
    }
    return true;
}

bool runner_run(Runner *runner) {
    if (!runner->is_paced) return runner_run_span(runner, 0, runner->plan->stage_count, NULL);
    runner->threads_in_use = pacer_shares(&runner->pacer) ? runner->threads : 1;
    double start = clock_seconds();
    TRY(runner_run_span(runner, 0, runner->plan->stage_count, NULL));
    pacer_record(&runner->pacer, clock_seconds() - start);
    return true;
}

const Operator *runner_notice(const Runner *runner, Notice notice) {
    const Operator *own = runner->noticed[__builtin_ctz(notice)];
    return own ? own : control_notice(runner->control, notice);
}

bool runner_profile(Runner *runner, double *seconds) {
    double start = clock_seconds();
    for (size_t i = 0; i < runner->plan->stage_count; i++) {
        TRY(runner_run_span(runner, i, i + 1, NULL));
        double end = clock_seconds();
        seconds[i] += end - start;
        start = end;
    }
    return true;
}
