#include "ops/sequence/projection.h"

#include <math.h>

#include "graph/values.h"
#include "ops/operands.h"

static bool require_block(const Tensor *tensor, Shape shape) {
    return !tensor || (require_shape(tensor, &shape) && require_constant(tensor));
}

bool require_stack(const Stack *stack, bool is_diagonal) {
    REQUIRE(stack->outputs && stack->inputs, "its weights are empty");
    REQUIRE_SUPPORT(stack->outputs * stack->inputs <= MAX_ELEMENTS / stack->blocks,
                    "its weights are too large");
    int32_t outputs = (int32_t)stack->outputs, inputs = (int32_t)stack->inputs;
    REQUIRE(!is_diagonal || outputs == inputs, "its diagonal weights are not square");
    for (size_t i = 0; i < stack->blocks; i++) {
        TRY(require_block(stack->weights[i], (Shape){is_diagonal ? 1 : 2, {outputs, inputs}}));
        TRY(require_block(stack->biases[i], (Shape){1, {outputs}}));
    }
    return true;
}

static bool stack_reals(const Stack *stack, float *weights, float *biases) {
    for (size_t i = 0; i < stack->blocks; i++) {
        const Tensor *block = stack->weights[i], *bias = stack->biases[i];
        float *own = weights + i * stack->outputs * stack->inputs;
        if (block) TRY(tensor_to_reals(block, block->data, own));
        for (size_t k = 1; block && block->shape.rank == 1 && k < stack->outputs; k++) {
            own[k * stack->inputs + k] = own[k];
            own[k] = 0;
        }
        if (bias) TRY(tensor_to_reals(bias, bias->data, biases + i * stack->outputs));
    }
    return true;
}

bool real_projection_prepare(const Stack *stack, size_t rows, bool transposes,
                             const Preparation *preparation, Step *step,
                             RealProjection *projection) {
    SCOPED_ARENA(scratch);
    size_t stacked = stack->blocks * stack->outputs;
    float *weights, *biases, *packed;
    *projection = (RealProjection){0};
    if (!rows) return true;
    TRY(ALLOCATE(&scratch, weights, stacked * stack->inputs));
    TRY(ALLOCATE(&scratch, biases, stacked) && stack_reals(stack, weights, biases));
    size_t outputs = transposes ? stack->inputs : stacked;
    Filter filter = {.window = {1, {(int32_t)rows, (int32_t)rows, 1, 1, 1}, {1, 1, 1, 1, 1}},
                     .groups = 1,
                     .input_channels = transposes ? stacked : stack->inputs,
                     .output_channels = outputs,
                     .image_step = rows * outputs,
                     .row_step = outputs,
                     .pixel_step = outputs,
                     .bounds = {-INFINITY, INFINITY}};
    FilterWeights layout = {.values = weights,
                            .output_step = transposes ? 1 : (ptrdiff_t)stack->inputs,
                            .input_step = transposes ? (ptrdiff_t)stack->inputs : 1,
                            .bias = transposes ? NULL : biases};
    Method *method = &projection->method;
    TRY(method_direct(preparation, &filter, method));
    TRY(ALLOCATE(preparation->arena, packed, method->packed_count));
    method->pack(method->state, &layout, packed);
    projection->packed = packed;
    step->scratch_size = MAX(step->scratch_size, round_up(method->scratch_size, ARENA_ALIGNMENT));
    return true;
}

void real_projection_run(const RealProjection *projection, const float *input, float *output,
                         void *scratch) {
    const Method *method = &projection->method;
    if (method->parts)
        method->run(method->state,
                    &(FilterCall){projection->packed, input, output, scratch, {0, method->parts}});
}

bool checked_multiplier(double ratio, TareMultiplier *multiplier) {
    REQUIRE(ratio >= 0 && ratio < 0x1p29, "its scales have the impossible ratio %g", ratio);
    *multiplier = tare_multiplier(ratio);
    return true;
}

static bool require_code_block(const Tensor *weights, const Tensor *bias, TareType bias_type) {
    TRY(require_rank(weights, 2) && require_type(weights, TARE_INT8) && require_quantized(weights));
    REQUIRE(weights->quantization.zero_points[0] == 0, "\"%.120s\" must have zero point 0",
            weights->name);
    return !bias || require_type(bias, bias_type);
}

bool code_projection_prepare(const Stack *stack, const Tensor *input, const double *multipliers,
                             const Preparation *preparation, CodeProjection *projection) {
    Arena *arena = preparation->arena;
    bool is_wide = input->type == TARE_INT16;
    size_t columns = stack->blocks * stack->outputs;
    size_t stride = round_up(columns, GATE_COLUMN_MULTIPLE);
    int8_t *weights;
    int32_t *biases, *mantissas, *exponents;
    int64_t *wide_biases;
    TRY(ALLOCATE(arena, weights, stack->inputs * stride + KERNEL_OVERREAD));
    TRY(ALLOCATE(arena, biases, stride) && ALLOCATE(arena, wide_biases, stride));
    TRY(ALLOCATE(arena, mantissas, stride) && ALLOCATE(arena, exponents, stride));
    for (size_t block = 0, column = 0; block < stack->blocks; block++) {
        const Tensor *bias = stack->biases[block];
        TareMultiplier multiplier;
        TRY(require_code_block(stack->weights[block], bias, is_wide ? TARE_INT64 : TARE_INT32));
        TRY(checked_multiplier(multipliers[block], &multiplier));
        const int8_t *codes = stack->weights[block]->data;
        for (size_t output = 0; output < stack->outputs; output++, column++) {
            for (size_t i = 0; i < stack->inputs; i++)
                weights[i * stride + column] = *codes++;
            wide_biases[column] = bias ? integer_at(bias->type, bias->data, output) : 0;
            biases[column] = (int32_t)wide_biases[column];
            mantissas[column] = multiplier.mantissa;
            exponents[column] = multiplier.exponent;
        }
    }
    *projection =
        (CodeProjection){WIDE_KERNELS(recurrent_kernels, preparation->backend),
                         {stack->inputs, columns, stride, weights, biases, mantissas, exponents,
                          tensor_affine(input).zero_point, preparation->single_rounding},
                         is_wide ? wide_biases : NULL};
    return true;
}

static void project_wide(const CodeProjection *projection, const int16_t *input, int16_t *sums) {
    const GateWeights *weights = &projection->weights;
    for (size_t column = 0; column < weights->columns; column++) {
        uint64_t sum = (uint64_t)projection->wide_biases[column];
        for (size_t i = 0; i < weights->inputs; i++)
            sum += (uint64_t)((input[i] - weights->zero_point) *
                              weights->weights[i * weights->stride + column]);
        int32_t term = tare_multiply_wide(
            (int64_t)sum, (TareMultiplier){weights->mantissas[column], weights->exponents[column]});
        term = sums[column] + CLAMP(term, INT16_MIN, INT16_MAX);
        sums[column] = (int16_t)CLAMP(term, INT16_MIN, INT16_MAX);
    }
}

void code_projection_run(const CodeProjection *projection, const void *input, int16_t *sums) {
    if (projection->wide_biases)
        project_wide(projection, input, sums);
    else
        projection->kernels->project(&projection->weights, input, sums);
}
