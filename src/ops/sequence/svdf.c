/* SVDF: each filter turns a frame into one number, remembers the last few, and weighs those. A unit
 * sums `rank` filters. */
#include <math.h>
#include <string.h>

#include "graph/values.h"
#include "ops/layout/dimensions.h"
#include "ops/operands.h"
#include "ops/sequence/projection.h"
#include "ops/sequence/recurrence.h"

enum { FEATURE_WEIGHTS = 1, TIME_WEIGHTS, BIAS, STATE, SLOTS };

typedef struct {
    const Operator *op;
    Sequences sequences;
    size_t filters, memory, units, taps; /* taps: what one unit weighs */
    Stack features;

    RealProjection reals;
    const float *time_weights, *biases;
    Squash squash;
    size_t memory_offset;

    CodeProjection codes;
    TareMultiplier to_output;
} Svdf;

static bool describe(const Operator *op, Svdf *svdf) {
    const Tensor *times = operator_input(op, TIME_WEIGHTS), *bias = operator_input(op, BIAS);
    REQUIRE(times && op->inputs.count == SLOTS, "it lacks its time weights or its state");
    TRY(sequences_of(op, &svdf->sequences) && require_rank(times, 2));
    int32_t rank = op->options.rank, filters = times->shape.dims[0];
    REQUIRE(rank > 0 && filters % rank == 0, "%d filters make no units of rank %d", filters, rank);
    svdf->op = op;
    svdf->filters = (size_t)filters;
    svdf->memory = shape_channels(&times->shape);
    svdf->units = (size_t)(filters / rank);
    svdf->taps = (size_t)rank * svdf->memory;
    svdf->features = (Stack){1, svdf->filters, svdf->sequences.features};
    svdf->features.weights[0] = op->inputs.items[FEATURE_WEIGHTS];
    TRY(require_stack(&svdf->features, false));
    TRY(require_stack(&(Stack){1, svdf->filters, svdf->memory, {times}}, false));
    TRY(require_stack(&(Stack){1, svdf->units, 1, .biases = {bias}}, false));
    return require_state(op->inputs.items[STATE], &svdf->sequences, svdf->filters * svdf->memory);
}

static bool infer_svdf(Operator *op) {
    Svdf svdf;
    TRY(describe(op, &svdf));
    set_sequence_output(op, svdf.units);
    return true;
}

/* Moves every memory one place on, which leaves the last place of each to be filled. */
static void *age_state(const Svdf *svdf, const Call *call, size_t batch) {
    size_t size = type_bytes(svdf->op->inputs.items[STATE]->type, 1);
    size_t length = svdf->filters * svdf->memory * size;
    char *state = (char *)call->inputs[STATE] + batch * length;
    return memmove(state, state + size, length - size);
}

static bool run_real_svdf(const void *parameters, const Call *call) {
    const Svdf *svdf = parameters;
    float *news = (float *)((char *)call->scratch + svdf->memory_offset);
    for (size_t batch = 0; batch < svdf->sequences.batches; batch++) {
        float *state = age_state(svdf, call, batch);
        float *output = (float *)call->outputs[0] + batch * svdf->units;
        real_projection_run(&svdf->reals,
                            (const float *)call->inputs[0] + batch * svdf->sequences.features, news,
                            call->scratch);
        for (size_t filter = 0; filter < svdf->filters; filter++)
            state[(filter + 1) * svdf->memory - 1] = news[filter];
        for (size_t unit = 0, at = 0; unit < svdf->units; unit++) {
            float sum = svdf->biases ? svdf->biases[unit] : 0;
            for (size_t end = at + svdf->taps; at < end; at++)
                sum += state[at] * svdf->time_weights[at];
            output[unit] = sum;
        }
        squash_apply(&svdf->squash, output, output, svdf->units);
    }
    return true;
}

static bool prepare_real_svdf(Svdf *svdf, const Preparation *preparation, Step *step) {
    Tensor *const *inputs = svdf->op->inputs.items;
    TRY(require_reals(svdf->op, STATE));
    TRY(squash_of(svdf->op->options.activation, preparation->backend, &svdf->squash));
    TRY(constant_reals(preparation->arena, inputs[TIME_WEIGHTS], &svdf->time_weights));
    if (inputs[BIAS]) TRY(constant_reals(preparation->arena, inputs[BIAS], &svdf->biases));
    TRY(real_projection_prepare(&svdf->features, 1, false, preparation, step, &svdf->reals));
    svdf->memory_offset = step->scratch_size;
    step->scratch_size += svdf->filters * sizeof(float);
    step->run = run_real_svdf;
    return true;
}

static int32_t weigh_memory(const Svdf *svdf, const void *state, size_t unit) {
    const Tensor *times = svdf->op->inputs.items[TIME_WEIGHTS];
    const Tensor *bias = svdf->op->inputs.items[BIAS];
    int32_t zero_point = svdf->op->inputs.items[STATE]->quantization.zero_points[0];
    int64_t sum = bias ? ((const int32_t *)bias->data)[unit] : 0;
    for (size_t at = unit * svdf->taps; at < (unit + 1) * svdf->taps; at++)
        sum += times->type == TARE_INT16
                   ? (int64_t)((const int16_t *)times->data)[at] *
                         (((const int16_t *)state)[at] - zero_point)
                   : ((const int8_t *)times->data)[at] * (((const int8_t *)state)[at] - zero_point);
    return (int32_t)sum;
}

/* As in the runtimes, no activation is applied: the output's range stands for a ReLU. */
static bool run_code_svdf(const void *parameters, const Call *call) {
    const Svdf *svdf = parameters;
    const Tensor *kept = svdf->op->inputs.items[STATE];
    TareAffine memory = tensor_affine(kept), result = tensor_affine(svdf->op->outputs.items[0]);
    bool single_rounding = svdf->codes.weights.single_rounding;
    int8_t *output = call->outputs[0];
    for (size_t batch = 0; batch < svdf->sequences.batches; batch++) {
        void *state = age_state(svdf, call, batch);
        int16_t *news = memset(call->scratch, 0, svdf->filters * sizeof *news);
        code_projection_run(
            &svdf->codes, (const int8_t *)call->inputs[0] + batch * svdf->sequences.features, news);
        for (size_t filter = 0; filter < svdf->filters; filter++)
            set_integer_at(kept->type, state, (filter + 1) * svdf->memory - 1,
                           CLAMP(news[filter], memory.lowest, memory.highest) + memory.zero_point);
        for (size_t unit = 0; unit < svdf->units; unit++) {
            int64_t code = (single_rounding ? tare_multiply_single : tare_multiply)(
                weigh_memory(svdf, state, unit), svdf->to_output);
            *output++ = (int8_t)CLAMP(code + result.zero_point, INT8_MIN, INT8_MAX);
        }
    }
    return true;
}

static bool prepare_code_svdf(Svdf *svdf, const Preparation *preparation, Step *step) {
    Tensor *const *inputs = svdf->op->inputs.items;
    const Tensor *output = svdf->op->outputs.items[0];
    TRY(require_type(inputs[0], TARE_INT8) && require_type(output, TARE_INT8));
    TRY(require_type_in(inputs[STATE], TYPE_BIT(TARE_INT8) | TYPE_BIT(TARE_INT16)));
    TRY(require_type(inputs[TIME_WEIGHTS], inputs[STATE]->type) && require_quantized(output));
    float scales[SLOTS];
    for (int slot = 0; slot < SLOTS; slot++) {
        if (!inputs[slot]) continue;
        TRY(slot == BIAS ? require_type(inputs[slot], TARE_INT32)
                         : require_quantized(inputs[slot]));
        if (slot != BIAS) scales[slot] = tensor_scale(inputs[slot], 0);
    }
    double to_state = scales[0] * scales[FEATURE_WEIGHTS] / scales[STATE];
    TRY(code_projection_prepare(&svdf->features, inputs[0], &to_state, preparation, &svdf->codes));
    step->scratch_size = svdf->filters * sizeof(int16_t);
    step->run = run_code_svdf;
    return checked_multiplier(scales[STATE] * scales[TIME_WEIGHTS] / tensor_scale(output, 0),
                              &svdf->to_output);
}

static bool prepare_svdf(const Operator *op, const Preparation *preparation, Step *step) {
    const Tensor *input = op->inputs.items[0];
    Svdf *svdf;
    TRY(ALLOCATE(preparation->arena, svdf, 1) && describe(op, svdf));
    *step = (Step){.parameters = svdf, .parts = 1, .packs_constants = !input->data};
    return (input->type == TARE_FLOAT32 ? prepare_real_svdf : prepare_code_svdf)(svdf, preparation,
                                                                                 step);
}

static uint64_t count_svdf_macs(const Operator *op) {
    Svdf svdf;
    if (!describe(op, &svdf)) return 0;
    return (uint64_t)svdf.sequences.batches * svdf.filters *
           (svdf.sequences.features + svdf.memory);
}

/* LiteRT insists on the ReLU, and TFLite Micro on the bias. */
static bool has_integer_form(const Operator *op) {
    Svdf svdf;
    return describe(op, &svdf) && op->options.activation == ACTIVATION_RELU &&
           op->inputs.items[BIAS] && op->inputs.items[STATE]->consumer_count == 1 &&
           svdf.taps <= 256;
}

/* The most that a filter can give for any input codes; 16 bits leave room for that. */
static float state_reach(const Svdf *svdf) {
    const float *weights = svdf->features.weights[0]->data;
    TareAffine input = tensor_affine(svdf->op->inputs.items[0]);
    float largest = 1e-9F;
    for (size_t filter = 0; filter < svdf->filters; filter++) {
        float sum = 0;
        for (size_t i = 0; i < svdf->sequences.features; i++)
            sum += fabsf(*weights++);
        largest = fmaxf(largest, sum);
    }
    int32_t codes = MAX(input.highest - input.zero_point, input.zero_point - input.lowest);
    return largest * input.scale * (float)codes;
}

static bool lower_svdf(Graph *graph, Operator *op) {
    Tensor **inputs = op->inputs.items, *output = op->outputs.items[0];
    Svdf svdf;
    float feature_scale, time_scale;
    TRY(describe(op, &svdf));
    TRY(weight_scale(inputs[FEATURE_WEIGHTS], INT8_MAX, NULL, 1, &feature_scale));
    TareAffine state = {.scale = state_reach(&svdf) / INT16_MAX};
    /* The time weights are as fine as a sum of 31 bits allows, with half left for the bias. */
    int32_t highest = INT16_MAX / (int32_t)svdf.taps;
    TRY(weight_scale(inputs[TIME_WEIGHTS], highest, inputs[BIAS], state.scale, &time_scale));
    TRY(lower_constant(graph, op, FEATURE_WEIGHTS, TARE_INT8, feature_scale));
    TRY(lower_constant(graph, op, TIME_WEIGHTS, TARE_INT16, time_scale));
    TRY(lower_constant(graph, op, BIAS, TARE_INT32, state.scale * time_scale));
    TRY(lower_state(graph, op, STATE, TARE_INT16, state));
    TareAffine result = tensor_affine(output);
    if (result.zero_point == INT8_MIN) return true;
    float high = tare_affine_dequantize(result, INT8_MAX);
    return tensor_set_affine(graph->model->arena, output, TARE_INT8,
                             tare_affine_asymmetric(0, high, TARE_CODES_INT8));
}

static int refine_version(const Operator *op, int version) {
    bool is_hybrid = version == 1 && op->inputs.items[FEATURE_WEIGHTS]->type == TARE_INT8;
    return is_hybrid ? (op->options.asymmetric_inputs ? 4 : 2) : version;
}

static const OpDescriptor descriptors[] = {
    {OP_SVDF, .inputs = {3, SLOTS}, .outputs = {1, 1}, .traits = TRAIT_STATEFUL,
     .infer_shapes = infer_svdf, .prepare = prepare_svdf, .count_macs = count_svdf_macs,
     .quantization = {SCALES_FREE, .has_integer_form = has_integer_form,
                      .lower_operands = lower_svdf},
     .versions = {1, 3, 1, refine_version}},
};
OP_FAMILY(svdf, descriptors);
