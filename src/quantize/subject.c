#include "quantize/subject.h"

#include <string.h>

#include "engine/settle.h"
#include "ops/descriptor.h"

bool settle_copy(Arena *arena, const Graph *graph, Graph **runnable) {
    Model *copy;
    TRY(model_clone(arena, graph->model, &copy));
    *runnable = copy->graphs[graph->index];
    return graph_settle_with(*runnable, &(SettleOptions){.keeps_calls = true});
}

bool subject_runners(Arena *arena, const Subject *subject, const Plan *plan, Runner ***runners) {
    int count = pool_size(subject->job->pool);
    TRY(ALLOCATE(arena, *runners, count));
    for (int worker = 0; worker < count; worker++)
        TRY(runner_create(arena, plan, NULL, &(*runners)[worker]));
    return true;
}

bool subject_load(const Subject *subject, size_t sample, Runner *runner) {
    runner_reset(runner);
    return feed_read(subject->feed, sample, runner_inputs(runner));
}

bool is_real_activation(const Tensor *tensor) {
    return tensor && tensor->type == TARE_FLOAT32 && !tensor->data && !tensor->is_variable;
}

bool may_resize(const Graph *graph, const Tensor *tensor, unsigned axes) {
    for (size_t i = 0; tensor->dynamic_axes & axes && i < graph->inputs.count; i++)
        if (axes & 1 || graph->inputs.items[i]->dynamic_axes >> 1) return true;
    return false;
}

Tensor *find_named_tensor(const Graph *graph, const char *name) {
    for (size_t i = 0; i < graph->inputs.count; i++)
        if (!strcmp(graph_input_name(graph, i), name)) return graph->inputs.items[i];
    for (size_t i = 0; i < graph->outputs.count; i++)
        if (!strcmp(graph_output_name(graph, i), name)) return graph->outputs.items[i];
    for (size_t i = 0; i < graph->tensor_count; i++)
        if (!strcmp(graph->tensors[i]->name, name)) return graph->tensors[i];
    return NULL;
}

bool allocate_inputs(Arena *arena, const Graph *graph, void ***inputs) {
    TRY(ALLOCATE(arena, *inputs, graph->inputs.count));
    for (size_t i = 0; i < graph->inputs.count; i++)
        TRY((*inputs)[i] =
                arena_allocate(arena, tensor_bytes(graph->inputs.items[i]) + KERNEL_OVERREAD, 1));
    return true;
}

/* Work that goes unnoticed. */
static const double FREE_WORK = 1e8;

/* Fitting gains nothing from a set larger than this. */
enum { AMPLE_SAMPLES = 256 };

double graph_work(const Graph *graph) {
    double work = 1;
    for (size_t i = 0; i < graph->operator_count; i++) {
        const Operator *op = graph->operators[i];
        work += (double)op_macs(op);
        if (op->outputs.count) work += ELEMENT_WORK * (double)tensor_elements(op->outputs.items[0]);
    }
    return work;
}

size_t subject_affordable_samples(const Subject *subject, size_t least, double share) {
    double work = graph_work(subject->runnable);
    double count =
        fmax(share * (double)MIN(subject->usable.count, AMPLE_SAMPLES), FREE_WORK / work);
    return MIN(subject->fitting.count, MAX((size_t)fmin(count, AMPLE_SAMPLES), least));
}
