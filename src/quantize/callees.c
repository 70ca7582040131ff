#include "quantize/callees.h"

#include "quantize/equalize/gates.h"
#include "quantize/gate.h"
#include "quantize/linear.h"
#include "quantize/lower/lower.h"
#include "quantize/precision.h"
#include "quantize/scale_classes.h"

typedef struct {
    const Subject *subject;
    Runner *runner;
    Range **ranges;
} Watcher;

static void widen(const Watcher *watcher, Range *ranges, TensorList tensors, const Runner *runner) {
    for (size_t i = 0; i < tensors.count; i++) {
        const Tensor *tensor = tensors.items[i];
        if (is_real_activation(tensor))
            watcher->subject->kernels->widen_range(
                runner_tensor(runner, tensor), tensor_elements(tensor), &ranges[tensor->index].low,
                &ranges[tensor->index].high);
    }
}

static bool watch(void *context, const Operator *op, const Runner *runner) {
    const Watcher *watcher = context;
    const Model *model = watcher->subject->runnable->model;
    for (size_t g = 0; g < model->graph_count; g++) {
        if (model->graphs[g] == watcher->subject->runnable || !graph_holds(model->graphs[g], op))
            continue;
        widen(watcher, watcher->ranges[g], op->inputs, runner);
        widen(watcher, watcher->ranges[g], op->outputs, runner);
    }
    return true;
}

static bool watch_sample(void *context, size_t turn, int worker) {
    Watcher *watcher = (Watcher *)context + worker;
    const Subject *subject = watcher->subject;
    return subject_load(subject, subject->usable.items[turn], watcher->runner) &&
           runner_run_span(watcher->runner, 0, subject->runnable->operator_count,
                           &(Observer){.after = watch, .context = watcher});
}

static bool empty_ranges(Arena *arena, const Model *model, Range ***ranges) {
    TRY(ALLOCATE(arena, *ranges, model->graph_count));
    for (size_t g = 0; g < model->graph_count; g++) {
        TRY(ALLOCATE(arena, (*ranges)[g], model->graphs[g]->tensor_count));
        for (size_t t = 0; t < model->graphs[g]->tensor_count; t++)
            (*ranges)[g][t] = EMPTY_RANGE;
    }
    return true;
}

static bool has_calls(const Graph *graph) {
    for (size_t i = 0; i < graph->operator_count; i++)
        if (graph->operators[i]->code == OP_WHILE || graph->operators[i]->code == OP_IF)
            return true;
    return false;
}

bool measure_callees(Arena *arena, const Subject *subject, Range ***ranges) {
    SCOPED_ARENA(scratch);
    const Model *model = subject->runnable->model;
    int workers = pool_size(subject->job->pool);
    Plan *plan;
    Runner **runners;
    Watcher *watchers;
    *ranges = NULL;
    if (!has_calls(subject->runnable)) return true;
    TRY(plan_create(&scratch, subject->runnable, &(PlanOptions){.mode = PLAN_LAYERED}, &plan));
    TRY(subject_runners(&scratch, subject, plan, &runners) &&
        ALLOCATE(&scratch, watchers, workers));
    for (int worker = 0; worker < workers; worker++) {
        watchers[worker] = (Watcher){subject, runners[worker]};
        TRY(empty_ranges(worker ? &scratch : arena, model, &watchers[worker].ranges));
    }
    TRY(job_for(subject->job, "calibrating loops", subject->usable.count, watch_sample, watchers));
    *ranges = watchers[0].ranges;
    for (int worker = 1; worker < workers; worker++)
        for (size_t g = 0; g < model->graph_count; g++)
            for (size_t t = 0; t < model->graphs[g]->tensor_count; t++)
                (*ranges)[g][t] = range_union((*ranges)[g][t], watchers[worker].ranges[g][t]);
    return true;
}

/* Only a graph with weights gains enough to pay for its conversions. */
static bool is_worth_lowering(const Graph *graph, const Range *ranges) {
    bool has_layer = false;
    for (size_t i = 0; i < graph->operator_count; i++) {
        Linear layer;
        has_layer |= float_linear_of(graph->operators[i], &layer);
    }
    for (size_t t = 0; has_layer && t < graph->tensor_count; t++) {
        const Tensor *tensor = graph->tensors[t];
        if (tensor->quantization.count) return false; /* another signature has lowered it */
        bool is_used = tensor->producer || tensor->consumer_count;
        if (is_real_activation(tensor) && is_used && !isfinite(ranges[t].high - ranges[t].low))
            return false;
    }
    return has_layer;
}

/* A turn picks its item from a float sequence, and need not quantize all the others. */
static void pick_in_float(Draft *draft) {
    for (size_t i = 0; i < draft->graph->operator_count; i++) {
        const Operator *op = draft->graph->operators[i];
        bool picks = op->code == OP_GATHER || op->code == OP_SLICE || op->code == OP_STRIDED_SLICE;
        if (picks && operator_is_real(op) &&
            tensor_list_has(draft->graph->inputs, op->inputs.items[0]))
            draft_set_precision(draft, op, TARE_FLOAT32);
    }
}

bool lower_callees(const Subject *subject, const Study *study, Model *model) {
    Range *const *ranges = study->callee_ranges;
    TareRecipe recipe = *subject->recipe;
    recipe.input_type = recipe.output_type = TARE_FLOAT32;
    recipe.state_count = 0;
    if (study->widens_callees) recipe.scheme = SCHEME_16X8;
    for (size_t g = 0; ranges && g < model->graph_count; g++) {
        SCOPED_ARENA(scratch);
        Draft draft = {model->graphs[g]};
        Partition classes;
        if (g == subject->graph->index || !is_worth_lowering(draft.graph, ranges[g])) continue;
        TRY(draft_cover_tensors(&draft));
        for (size_t t = 0; t < draft.choice_count; t++)
            draft.choices[t].range = ranges[g][t];
        TRY(choose_precisions(&recipe, &draft));
        pick_in_float(&draft);
        TRY(spread_precisions(&recipe, &draft));
        TRY(find_scale_classes(&scratch, &recipe, &draft, &classes) &&
            share_ranges(&draft, classes));
        TRY(expand_wide_hard_swishes(&draft) && lower_draft(&recipe, subject->job->pool, &draft));
    }
    return true;
}

bool promote_callees(Arena *arena, const Subject *subject, const Study *study, const Draft *draft,
                     Attempt *attempt) {
    const TareRecipe *recipe = subject->recipe;
    Study wider = *study;
    wider.widens_callees = true;
    for (int in_float = 0; study->callee_ranges && in_float <= recipe_allows_float(recipe);
         in_float++) {
        Attempt other;
        if (in_float) wider.callee_ranges = NULL;
        TRY(make_attempt(arena, subject, &wider, draft, &other));
        if (gate_failure(recipe, &study->outputs, other.scores) == study->outputs.count) {
            job_warn(subject->job,
                     "the bodies of loops and branches are in %s, to reach --min-sqnr",
                     in_float ? "float" : "int16");
            *attempt = other;
            break;
        }
        arena_free(other.arena);
    }
    return true;
}
