#include "ops/sequence/recurrence.h"

#include <math.h>

#include "base/numbers.h"
#include "graph/edit.h"
#include "ops/activation.h"
#include "ops/layout/dimensions.h"
#include "ops/operands.h"

bool sequences_of(const Operator *op, Sequences *sequences) {
    const Tensor *input = op->inputs.items[0];
    bool has_steps =
        op->code == OP_UNIDIRECTIONAL_SEQUENCE_LSTM || op->code == OP_UNIDIRECTIONAL_SEQUENCE_RNN;
    TRY(require_rank(input, has_steps ? 3 : 2));
    bool time_major = has_steps && op->options.time_major;
    *sequences = (Sequences){.batches = (size_t)input->shape.dims[time_major],
                             .steps = has_steps ? (size_t)input->shape.dims[!time_major] : 1,
                             .features = shape_channels(&input->shape),
                             .time_major = time_major};
    return true;
}

void set_sequence_output(Operator *op, size_t features) {
    Shape shape = op->inputs.items[0]->shape;
    shape.dims[shape.rank - 1] = (int32_t)features;
    op->outputs.items[0]->shape = shape;
}

bool require_state(const Tensor *state, const Sequences *sequences, size_t length) {
    REQUIRE(state && state->is_variable && !state->data, "its state must be a variable tensor");
    REQUIRE(tensor_elements(state) == sequences->batches * length,
            "its state \"%.120s\" has shape %s, but must hold %zu vectors of %zu", state->name,
            shape_text(&state->shape).text, sequences->batches, length);
    return true;
}

bool require_reals(const Operator *op, size_t state_slot) {
    return require_type(op->inputs.items[0], TARE_FLOAT32) &&
           require_type(op->outputs.items[0], TARE_FLOAT32) &&
           require_type(op->inputs.items[state_slot], TARE_FLOAT32);
}

bool squash_of(Activation activation, const Backend *backend, Squash *squash) {
    bool is_tanh = activation == ACTIVATION_TANH;
    RealBounds bounds = {-1, 1};
    if (!is_tanh) TRY(activation_real_bounds(activation, &bounds));
    *squash =
        (Squash){&WIDE_KERNELS(unary_kernels, backend)->of[is_tanh ? UNARY_TANH : UNARY_CLAMP],
                 {bounds.low, bounds.high},
                 is_tanh};
    return true;
}

void squash_apply(const Squash *squash, const float *input, float *output, size_t count) {
    if (count) squash->kernel->value(&squash->settings, (const void *[]){input}, output, count);
}

bool lower_constant(Graph *graph, Operator *op, size_t slot, TareType type, float scale) {
    const Tensor *reals = operator_input(op, slot);
    if (!reals) return true;
    Arena *arena = graph->model->arena;
    Tensor *lowered;
    TRY(graph_add_tensor(graph, reals, &lowered));
    TRY(tensor_set_affine(arena, lowered, type, (TareAffine){.scale = scale}));
    void *codes = arena_allocate(arena, tensor_bytes(lowered), 1);
    TRY(codes);
    for (size_t i = 0; i < tensor_elements(reals); i++)
        set_integer_at(type, codes, i,
                       tare_bias_quantize(((const float *)reals->data)[i], scale, 32));
    tensor_set_data(lowered, codes);
    return graph_set_operator_input(graph, op, slot, lowered);
}

bool lower_state(Graph *graph, Operator *op, size_t slot, TareType type, TareAffine affine) {
    Tensor *lowered;
    return graph_add_tensor(graph, op->inputs.items[slot], &lowered) &&
           tensor_set_affine(graph->model->arena, lowered, type, affine) &&
           graph_set_operator_input(graph, op, slot, lowered);
}

bool constant_peak(const Tensor *constant, float *peak) {
    const float *values = constant->data;
    TRY(require_type(constant, TARE_FLOAT32));
    *peak = 0;
    for (size_t i = 0; i < tensor_elements(constant); i++) {
        REQUIRE(isfinite(values[i]), "\"%.120s\" holds NaN or infinity", constant->name);
        *peak = MAX(*peak, fabsf(values[i]));
    }
    return true;
}

bool weight_scale(const Tensor *weights, int32_t highest, const Tensor *bias, float input_scale,
                  float *scale) {
    const float least_peak = 1e-9F, largest_bias = 0x1p30F;
    float peak, bias_peak = 0;
    TRY(constant_peak(weights, &peak) && (!bias || constant_peak(bias, &bias_peak)));
    *scale =
        fmaxf(fmaxf(peak, least_peak) / (float)highest, bias_peak / largest_bias / input_scale);
    return true;
}
