#include "quantize/fit/fit.h"

#include <string.h>

#include "kernels/product.h"
#include "quantize/fit/cursor.h"
#include "quantize/fit/problem.h"
#include "quantize/lower/weights.h"

/* For the activations of all fitting samples, whatever their number. */
static const size_t SAVED_BYTES = (size_t)384 << 20;

static const double SAMPLE_SHARE = 0.6;
enum { LEAST_SAMPLES = 16 };

/* A row is what one output position reads. */
enum { ROWS_PER_WEIGHT = 16, LEAST_ROWS = 1536, MOST_ROWS = 4096, MOST_TAPS = 256 };

typedef struct {
    const Subject *subject;
    const Draft *draft;
    Graph *lowered, *runnable;
    size_t samples;
    Cursor *floats, *integers;
    Problem tools; /* the part that all layers share */
} Fitting;

static bool load_sample(void *context, size_t sample, int worker) {
    (void)worker;
    SCOPED_ARENA(scratch);
    const Fitting *fitting = context;
    const Subject *subject = fitting->subject;
    TensorList inputs = subject->runnable->inputs;
    void **reals;
    TRY(ALLOCATE(&scratch, reals, inputs.count));
    for (size_t i = 0; i < inputs.count; i++)
        reals[i] = cursor_values(fitting->floats, inputs.items[i], sample);
    TRY(feed_read(subject->feed, subject->fitting.items[sample], reals));
    for (size_t i = 0; i < inputs.count; i++) {
        const Tensor *input = fitting->runnable->inputs.items[i];
        void *values = cursor_values(fitting->integers, input, sample);
        if (input->type == inputs.items[i]->type)
            memcpy(values, reals[i], tensor_bytes(input));
        else
            quantize_values(fitting->tools.backend, reals[i], tensor_elements(input),
                            tensor_affine(input), input->type, values);
    }
    return true;
}

static bool start_problem(Arena *arena, const Linear *integer, bool is_free, Problem *problem) {
    const Linear *layer = problem->layer;
    const LayerInputs *inputs = problem->inputs;
    size_t channels = linear_inputs(layer);
    Range *bounds;
    TRY(ALLOCATE(arena, bounds, layer->outputs));
    TRY(ALLOCATE(arena, problem->tap_values, layer->taps * channels));
    TRY(ALLOCATE(arena, problem->tap_errors, layer->taps * channels));
    for (size_t o = 0; o < layer->outputs; o++) {
        float bias = layer->bias ? ((const float *)layer->bias->data)[o] : 0;
        problem->scales[o] = tensor_scale(integer->weights, o);
        bounds[o] = legal_weight_scales(integer);
        bounds[o].low = fmaxf(bounds[o].low, least_scale_for_bias(integer, bias));
    }
    problem->scale_bounds = is_free ? bounds : NULL;
    for (size_t i = 0; i < layer->taps * channels; i++) {
        problem->tap_values[i] = inputs->coverage[i / channels] * inputs->mean_values[i % channels];
        problem->tap_errors[i] = inputs->coverage[i / channels] * inputs->mean_errors[i % channels];
    }
    return true;
}

typedef struct {
    const Problem *problem;
    float *biases;
} Correction;

/* The bias with which the integer layer's mean output is the float one's. */
static bool correct_bias(void *context, size_t output, int worker) {
    (void)worker;
    const Correction *correction = context;
    const Problem *problem = correction->problem;
    const Linear *layer = problem->layer;
    double bias = layer->bias ? ((const float *)layer->bias->data)[output] : 0, shift = 0;
    float scale = problem->scales[output];
    for (size_t tap = 0; tap < layer->taps; tap++) {
        size_t at = linear_offset(layer, output, tap);
        size_t input = tap * linear_inputs(layer) + linear_first_input(layer, output);
        const float *weights = (const float *)layer->weights->data + at;
        for (size_t i = 0; i < layer->depth; i++)
            shift += weights[i] * problem->tap_errors[input + i] +
                     (weights[i] - scale * (float)problem->codes[at + i]) *
                         problem->tap_values[input + i];
    }
    correction->biases[output] = (float)(isfinite(shift) ? bias + shift : bias);
    return true;
}

static void copy_constant(Graph *graph, const Tensor *from) {
    Tensor *to = graph->tensors[from->index];
    to->quantization = from->quantization;
    tensor_set_data(to, from->data);
}

static bool read_inputs(Arena *arena, const Fitting *fitting, const Operator *op,
                        const Linear *integer, const Linear *layer, LayerInputs *inputs) {
    const Graph *reference = fitting->subject->runnable;
    const Choice *choice = &fitting->draft->choices[layer->data->index];
    TRY(cursor_advance(fitting->floats,
                       reference->tensors[layer->output->index]->producer->position));
    TRY(cursor_advance(fitting->integers, op->position));
    SavedInputs saved = {integer->data,
                         fitting->samples,
                         cursor_values(fitting->integers, integer->data, 0),
                         cursor_values(fitting->floats, reference->tensors[choice->origin], 0),
                         {choice->gains, choice->centres}};
    size_t rows = CLAMP(ROWS_PER_WEIGHT * dense_block_size(layer), LEAST_ROWS, MOST_ROWS);
    if (layer->taps > MOST_TAPS) rows = 0;
    return layer_inputs_create(arena, fitting->subject, op, layer, &saved, rows, inputs);
}

static bool fit_layer(const Fitting *fitting, const Operator *op, const Linear *integer,
                      const Linear *layer) {
    SCOPED_ARENA(scratch);
    Arena *arena = fitting->lowered->model->arena;
    LayerInputs inputs;
    Problem problem = fitting->tools;
    problem.layer = layer;
    problem.inputs = &inputs;
    /* These codes were made for this model alone, so they can be written over. */
    problem.codes = (int8_t *)integer->weights->data;
    bool per_channel = integer->weights->quantization.count == layer->outputs;
    TRY(read_inputs(&scratch, fitting, op, integer, layer, &inputs));
    TRY(ALLOCATE(arena, problem.scales, layer->outputs));
    TRY(start_problem(&scratch, integer, per_channel, &problem));
    bool is_shared = integer->weights->consumer_count > 1;
    if ((problem.refits || problem.feeds_back) && !is_shared && inputs.all.rows > 1) {
        bool is_depthwise = layer->outputs_last && layer->outputs == layer->groups;
        TRY(is_depthwise ? solve_depthwise(&problem) : solve_dense(&problem));
        TRY(store_weights(arena, integer, integer->weights, problem.codes, problem.scales,
                          per_channel));
        copy_constant(fitting->lowered, integer->weights);
    }
    Correction correction = {&problem};
    TRY(ALLOCATE(&scratch, correction.biases, layer->outputs));
    TRY(pool_for(problem.pool, layer->outputs, correct_bias, &correction));
    TRY(store_bias(arena, integer, correction.biases));
    copy_constant(fitting->lowered, integer->bias);
    return cursor_refresh(fitting->integers, op);
}

static bool start_fitting(Arena *arena, Fitting *fitting) {
    const Subject *subject = fitting->subject;
    Problem *tools = &fitting->tools;
    *tools = (Problem){.pool = subject->job->pool,
                       .refits = recipe_runs(subject->recipe, PASS_REFIT),
                       .feeds_back = recipe_runs(subject->recipe, PASS_FEEDBACK)};
    TRY(backend_choose(&tools->backend));
    tools->kernels = WIDE_KERNELS(fitting_kernels, tools->backend);
    TRY(ALLOCATE(arena, tools->benches, pool_size(tools->pool) + 1));
    for (int i = 0; i <= pool_size(tools->pool); i++) {
        TRY(tools->benches[i].arena = arena_child(arena));
        TRY(tools->benches[i].product_scratch = arena_allocate(arena, PRODUCT_SCRATCH_SIZE, 1));
    }
    size_t sample_size;
    TRY(cursor_sample_size(subject->runnable, &sample_size));
    fitting->samples = subject_affordable_samples(subject, LEAST_SAMPLES, SAMPLE_SHARE);
    fitting->samples = CLAMP(SAVED_BYTES / sample_size, 1, fitting->samples);
    TRY(settle_copy(arena, fitting->lowered, &fitting->runnable));
    TRY(cursor_create(arena, subject, subject->runnable, fitting->samples, &fitting->floats));
    TRY(cursor_create(arena, subject, fitting->runnable, fitting->samples, &fitting->integers));
    return pool_for(tools->pool, fitting->samples, load_sample, fitting);
}

bool fit_layers(const Subject *subject, const Draft *draft, Graph *lowered) {
    if (!recipe_runs(subject->recipe, PASS_BIAS)) return true;
    SCOPED_ARENA(scratch);
    Fitting fitting = {subject, draft, lowered};
    TRY(start_fitting(&scratch, &fitting));
    const Graph *graph = fitting.runnable;
    for (size_t position = 0; position < graph->operator_count; position++) {
        const Operator *op = graph->operators[position];
        Linear integer, layer;
        if (!linear_of(op, &integer) || !type_is_code(integer.data->type)) continue;
        if (!float_linear_of(draft->graph->tensors[integer.output->index]->producer, &layer))
            continue;
        if (!tensor_elements(layer.output)) continue;
        if (layer.data->is_variable) continue; /* the cursors do not keep it */
        TRY(job_progress(subject->job, "fitting weights", position, graph->operator_count));
        TRY(fit_layer(&fitting, op, &integer, &layer) || fail_in_operator(op));
    }
    return job_progress(subject->job, "fitting weights", graph->operator_count,
                        graph->operator_count);
}
