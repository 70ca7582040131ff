#include "quantize/lower/lower.h"

#include <string.h>

#include "base/numbers.h"
#include "graph/edit.h"
#include "quantize/learned.h"
#include "quantize/lower/convert.h"
#include "quantize/lower/stand_ins.h"
#include "quantize/lower/weights.h"
#include "quantize/precision.h"

/* Runtimes refuse or abort on a larger ratio of input to output scale. */
static const float LARGEST_RATIO = 100;

/* Weights whose codes are still to be filled in, which threads then share. */
typedef struct {
    Linear layer;
    const float *scales;
    int8_t *codes;
} Rounding;

typedef struct {
    const TareRecipe *recipe;
    Draft *draft;
    Graph *graph;
    Arena *scratch;
    const Backend *backend;
    bool *is_real;           /* by tensor of the draft as it came */
    Tensor **latest_weights; /* likewise: the last integer form of float weights */
    size_t first_new;        /* the index of the first tensor that lowering added */
    bool is_trained;         /* with quantization */
    Rounding *roundings;
    size_t rounding_count;
} Lowering;

TareAffine activation_affine(const TareRecipe *recipe, Range range, TareType type) {
    /* A tensor that was always 0 has no range of its own, and any moderate one will do. */
    if (range_span(range) == 0) range = (Range){0, 1};
    if (type == TARE_INT16 || recipe->symmetric_activations) {
        TareAffine affine = tare_affine_symmetric(range.low, range.high, type_codes(type));
        return tare_affine_from(affine.scale, affine.zero_point, type_codes(type));
    }
    return tare_affine_asymmetric(range.low, range.high, type_codes(type));
}

static bool is_real(const Lowering *lowering, const Tensor *tensor) {
    if (!tensor) return false;
    return tensor->index < lowering->first_new ? lowering->is_real[tensor->index] : !tensor->data;
}

static Range range_of(const Lowering *lowering, const Tensor *tensor) {
    return lowering->draft->choices[tensor->index].range;
}

/* The tensor's own encoding if it has that type already. */
static Encoding encoding_as(const Lowering *lowering, const Tensor *tensor, TareType type) {
    if (type == tensor->type || type == TARE_FLOAT32)
        return type == tensor->type ? encoding_of(tensor) : (Encoding){TARE_FLOAT32};
    if (type_bits(type) == type_bits(tensor->type)) {
        TareAffine own = tensor_affine(tensor);
        int32_t zero_point = own.zero_point + (type == TARE_UINT8 ? 128 : -128);
        return (Encoding){type, tare_affine_from(own.scale, zero_point, type_codes(type))};
    }
    return (Encoding){type, activation_affine(lowering->recipe, range_of(lowering, tensor), type)};
}

static bool encode_tensor(Lowering *lowering, Tensor *tensor, Encoding encoding) {
    return tensor_set_affine(lowering->graph->model->arena, tensor, encoding.type, encoding.affine);
}

static bool encode_constant(Lowering *lowering, const Tensor *constant, Encoding encoding,
                            Tensor **encoded) {
    TRY(graph_add_tensor(lowering->graph, constant, encoded));
    TRY(encode_tensor(lowering, *encoded, encoding));
    void *codes = arena_allocate(lowering->graph->model->arena, tensor_bytes(*encoded), 1);
    TRY(codes);
    quantize_values(lowering->backend, constant->data, tensor_elements(constant), encoding.affine,
                    encoding.type, codes);
    tensor_set_data(*encoded, codes);
    return true;
}

static bool feed_input(Lowering *lowering, Operator *op, size_t slot, Encoding encoding) {
    Tensor *input = op->inputs.items[slot], *encoded;
    if (input->data && encoding.type == TARE_FLOAT32) return true;
    TRY(input->data ? encode_constant(lowering, input, encoding, &encoded)
                    : convert_tensor(lowering->draft, op->position, input, encoding, &encoded));
    return graph_set_operator_input(lowering->graph, op, slot, encoded);
}

/* The magnitude past which a constant saturates the result whatever the other operand is. A mask of
 * -1e9 is cut to this, which changes no code of the result and keeps every multiplier legal. */
static float useful_magnitude(const Lowering *lowering, const Operator *op, size_t slot) {
    if (op->code != OP_ADD && op->code != OP_SUB && op->code != OP_MUL) return INFINITY;
    const Tensor *other = op->inputs.items[1 - slot];
    float span = range_span(range_of(lowering, op->outputs.items[0]));
    if (other->data || span == 0) return INFINITY;
    TareAffine affine = tensor_affine(other);
    if (op->code == OP_MUL) return span / affine.scale;
    return span + affine.scale * (float)(affine.highest - affine.lowest);
}

static bool constant_encoding(const Lowering *lowering, const Operator *op, size_t slot,
                              TareType type, Encoding *encoding) {
    const Tensor *constant = op->inputs.items[slot];
    float limit = useful_magnitude(lowering, op, slot);
    Range range = range_clamped(constant_range(constant), (Range){-limit, limit});
    REQUIRE(isfinite(range_span(range)), "no integer can stand for the infinite constant \"%s\"",
            constant->name);
    bool is_symmetric = op_descriptor(op)->quantization.symmetric_slots >> slot & 1;
    *encoding = (Encoding){
        type, is_symmetric ? tare_affine_symmetric(range.low, range.high, type_codes(type))
                           : activation_affine(lowering->recipe, range, type)};
    return true;
}

/* Activations come first, since a constant's encoding may depend on them. */
static bool feed_own_scales(Lowering *lowering, Operator *op, TareType type) {
    for (int constants = 0; constants < 2; constants++) {
        for (size_t slot = 0; slot < op->inputs.count; slot++) {
            const Tensor *input = op->inputs.items[slot];
            if (!is_real(lowering, input) || (input->data != NULL) != constants) continue;
            Encoding encoding = {TARE_FLOAT32};
            if (!input->data) encoding = encoding_as(lowering, input, type);
            if (input->data && type != TARE_FLOAT32)
                TRY(constant_encoding(lowering, op, slot, type, &encoding));
            TRY(feed_input(lowering, op, slot, encoding));
        }
    }
    return true;
}

static bool encode_outputs(Lowering *lowering, const Operator *op, Encoding encoding) {
    for (size_t i = 0; i < op->outputs.count; i++)
        if (is_real(lowering, op->outputs.items[i]))
            TRY(encode_tensor(lowering, op->outputs.items[i], encoding));
    return true;
}

/* LiteRT's fast int8 kernels wrap around where a result, before it is clamped, passes 16 bits. */
static float largest_ratio(const Operator *op, TareType type) {
    if (type != TARE_INT8) return LARGEST_RATIO;
    if (op->code == OP_ADD || op->code == OP_SUB) return 32000.0F / (UINT8_MAX + UINT8_MAX);
    return op->code == OP_MUL ? 32000.0F / (UINT8_MAX * UINT8_MAX) : LARGEST_RATIO;
}

static Encoding fit_for_clamp(const Operator *op, Encoding encoding) {
    Activation activation = op->options.activation;
    if (activation == ACTIVATION_RELU6 || activation == ACTIVATION_RELU_N1_TO_1 ||
        op->code == OP_RELU6 || op->code == OP_RELU_N1_TO_1 || op->code == OP_RELU_0_TO_1)
        encoding.affine.scale = fmaxf(encoding.affine.scale, 8 / MAX_CLAMP_CODE);
    return encoding;
}

/* `unit` is the scale at which the operator's multiplier is 1. */
static Encoding output_encoding(const Lowering *lowering, const Operator *op, TareType type,
                                float unit) {
    Range range = range_of(lowering, op->outputs.items[0]);
    TareAffine affine = activation_affine(lowering->recipe, range, type);
    if (range_span(range) == 0 && unit > 0) affine.scale = unit;
    affine.scale = fmaxf(affine.scale, unit / largest_ratio(op, type));
    return fit_for_clamp(op, (Encoding){type, affine});
}

/* 0 for operators whose multiplier has no limit. */
static float unit_scale(const Operator *op) {
    const Tensor *first = op->inputs.items[0];
    switch (op->code) {
    case OP_ADD:
    case OP_SUB: return fmaxf(tensor_scale(first, 0), tensor_scale(op->inputs.items[1], 0));
    case OP_MUL: return tensor_scale(first, 0) * tensor_scale(op->inputs.items[1], 0);
    case OP_RELU:
    case OP_LEAKY_RELU:
    case OP_PRELU:
    case OP_HARD_SWISH: return tensor_scale(first, 0);
    default: return 0;
    }
}

static bool lower_same_scale(Lowering *lowering, Operator *op, TareType type) {
    const Tensor *model = op->outputs.items[0], *last = NULL;
    size_t count = 0;
    for (size_t slot = 0; slot < op->inputs.count; slot++) {
        if (!is_real(lowering, op->inputs.items[slot])) continue;
        last = op->inputs.items[slot];
        count++;
    }
    if (!is_real(lowering, model) && !count) return true;
    if (!is_real(lowering, model) || (count == 1 && !last->data)) model = last;
    if (model->data) return feed_own_scales(lowering, op, type);
    Encoding encoding = fit_for_clamp(op, encoding_as(lowering, model, type));
    for (size_t slot = 0; slot < op->inputs.count; slot++)
        if (is_real(lowering, op->inputs.items[slot]))
            TRY(feed_input(lowering, op, slot, encoding));
    return encode_outputs(lowering, op, encoding);
}

static Encoding fixed_encoding(const Operator *op, TareType type) {
    FixedScale fixed = op_descriptor(op)->quantization.fixed_int8;
    if (type == TARE_INT16) fixed = (FixedScale){1.0F / 32768, 0};
    return (Encoding){type, tare_affine_from(fixed.scale, fixed.zero_point, type_codes(type))};
}

/* Layers that shared float weights share the integer ones, if their scales agree. */
static bool lower_weights(Lowering *lowering, Operator *op, Linear *layer, const float *scales) {
    Arena *arena = lowering->graph->model->arena;
    Tensor **latest = &lowering->latest_weights[layer->weights->index];
    bool per_channel = takes_channel_scales(lowering->recipe, op);
    size_t size = layer->outputs * sizeof *scales;
    if (!*latest || (*latest)->quantization.count != (per_channel ? layer->outputs : 1) ||
        memcmp((*latest)->quantization.scales, scales, per_channel ? size : sizeof *scales) != 0) {
        Rounding rounding = {*layer, scales};
        TRY(ALLOCATE(arena, rounding.codes, tensor_elements(layer->weights)));
        TRY(APPEND(lowering->scratch, lowering->roundings, lowering->rounding_count, rounding));
        TRY(graph_add_tensor(lowering->graph, layer->weights, latest));
        TRY(store_weights(arena, layer, *latest, rounding.codes, scales, per_channel));
    }
    layer->weights = *latest;
    return graph_set_operator_input(lowering->graph, op, layer->rule->weights_slot, *latest);
}

static bool lower_linear(Lowering *lowering, Operator *op, Linear layer, TareType type) {
    Graph *graph = lowering->graph;
    TRY(feed_input(lowering, op, layer.rule->data_slot, encoding_as(lowering, layer.data, type)));
    layer.data = op->inputs.items[layer.rule->data_slot];
    float *scales, largest = 0;
    const float *biases = layer.bias ? layer.bias->data : NULL;
    if (!biases) TRY(ALLOCATE(lowering->scratch, biases, layer.outputs));
    TRY(ALLOCATE(graph->model->arena, scales, layer.outputs));
    TRY(natural_weight_scales(lowering->backend, &layer, scales));
    if (lowering->is_trained) find_learned_scales(&layer, scales);
    for (size_t o = 0; o < layer.outputs; o++) {
        scales[o] = fmaxf(scales[o], least_scale_for_bias(&layer, biases[o]));
        largest = fmaxf(largest, scales[o]);
    }
    float unit = tensor_scale(layer.data, 0) * largest;
    TRY(encode_outputs(lowering, op, output_encoding(lowering, op, type, unit)));
    for (size_t o = 0; o < layer.outputs; o++)
        scales[o] = fmaxf(scales[o], legal_weight_scales(&layer).low);
    if (!takes_channel_scales(lowering->recipe, op)) level_scales(scales, layer.outputs);
    TRY(lower_weights(lowering, op, &layer, scales));

    const Tensor *float_bias = layer.bias;
    TRY(graph_add_constant(graph, layer.output, "bias", TARE_FLOAT32,
                           (Shape){1, {(int32_t)layer.outputs}}, biases, &layer.bias));
    if (float_bias) layer.bias->name = float_bias->name;
    op->options.asymmetric_inputs = false;
    op->options.bias_type = TARE_FLOAT32;
    return store_bias(graph->model->arena, &layer, biases) &&
           graph_set_operator_input(graph, op, layer.rule->bias_slot, layer.bias);
}

/* The application knows an output by its name. */
static bool replace_output(Graph *graph, Tensor *output, Tensor *replacement) {
    graph_replace_output(graph, output, replacement);
    if (!output->producer || !replacement->producer) return true;
    replacement->name = output->name;
    output->name =
        arena_format(graph->model->arena, "%s/%s", output->name, tare_type_name(output->type));
    return output->name;
}

static bool lower_fake_quant(Lowering *lowering, Operator *op, TareType type) {
    Tensor *input = op->inputs.items[0], *output = op->outputs.items[0], *encoded = input;
    const Operator *source = input->producer;
    bool is_fixed =
        source && input->type == type && op_descriptor(source)->quantization.scales == SCALES_FIXED;
    if (!is_fixed)
        TRY(convert_tensor(lowering->draft, op->position, input,
                           encoding_as(lowering, output, type), &encoded));
    if (tensor_list_has(lowering->graph->outputs, output))
        TRY(replace_output(lowering->graph, output, encoded));
    graph_remove_operator(lowering->graph, op);
    return graph_redirect_consumers(lowering->graph, output, encoded);
}

static bool lower_stand_in(Lowering *lowering, Operator *op, StandIn stand_in) {
    Range both = EMPTY_RANGE;
    size_t count = 0;
    for (size_t slot = 0; slot < op->inputs.count; slot++) {
        if (op->inputs.items[slot]->data) continue;
        both = range_union(both, range_of(lowering, op->inputs.items[slot]));
        count++;
    }
    Encoding shared = {TARE_INT8, activation_affine(lowering->recipe, both, TARE_INT8)};
    for (size_t slot = 0; slot < op->inputs.count; slot++) {
        const Tensor *input = op->inputs.items[slot];
        if (is_real(lowering, input) && !input->data)
            TRY(feed_input(lowering, op, slot,
                           count > 1 ? shared : encoding_as(lowering, input, TARE_INT8)));
    }
    if (stand_in == STAND_IN_COMPARISON) return write_as_comparison(lowering->draft, op);
    TRY(encode_outputs(lowering, op, output_encoding(lowering, op, TARE_INT8, 0)));
    return (stand_in == STAND_IN_CAST ? write_as_cast : write_as_table)(lowering->draft, op);
}

/* The runtimes stop at the root of a negative code, which rounding can make of a small value. */
static bool prepare_inverse_root(Lowering *lowering, Operator *op) {
    op->options.approximate = lowering->recipe->target != &micro_target;
    Tensor *input = op->inputs.items[0], *clamped;
    TareAffine affine = tensor_affine(input);
    if (affine.zero_point == affine.lowest) return true;
    TRY(draft_derive_tensor(lowering->draft, input, "clamped", &clamped));
    Operator clamp = {.code = OP_RELU, .inputs = TENSORS(input), .outputs = TENSORS(clamped)};
    return graph_insert_operator(lowering->graph, op->position, &clamp, NULL) &&
           graph_set_operator_input(lowering->graph, op, 0, clamped);
}

static bool lower_operator(Lowering *lowering, Operator *op) {
    TareType type = draft_precision(lowering->draft, op);
    const OpDescriptor *descriptor = op_descriptor(op);
    if (descriptor->traits & TRAIT_READS_SHAPES) return true;
    if (!type_is_code(type)) {
        TRY(feed_own_scales(lowering, op, TARE_FLOAT32));
        return type != TARE_FLOAT16 || halve_constants(lowering->graph, op);
    }
    if (op->code == OP_FAKE_QUANT) return lower_fake_quant(lowering, op, type);
    if (type == TARE_INT8 && operator_needs_stand_in(lowering->recipe, op))
        return lower_stand_in(lowering, op, stand_in_for(op));
    Linear layer;
    if (linear_of(op, &layer)) return lower_linear(lowering, op, layer, type);
    if (descriptor->quantization.lower_operands) {
        TRY(feed_input(lowering, op, 0, encoding_as(lowering, op->inputs.items[0], type)));
        TRY(encode_outputs(lowering, op, output_encoding(lowering, op, type, 0)));
        return descriptor->quantization.lower_operands(lowering->graph, op);
    }
    if (descriptor->quantization.scales == SCALES_SAME) return lower_same_scale(lowering, op, type);
    TRY(feed_own_scales(lowering, op, type));
    if (type == TARE_INT16) op->options.power_of_two_scales = false;
    if (op->code == OP_RSQRT) TRY(prepare_inverse_root(lowering, op));
    bool is_fixed = descriptor->quantization.scales == SCALES_FIXED;
    return encode_outputs(lowering, op,
                          is_fixed ? fixed_encoding(op, type)
                                   : output_encoding(lowering, op, type, unit_scale(op)));
}

static bool lower_output(Lowering *lowering, Tensor *output) {
    Graph *graph = lowering->graph;
    TareType type = lowering->recipe->output_type;
    if (!is_real(lowering, output) || output->type == type) return true;
    Tensor *converted;
    if (output->data) {
        Encoding encoding = {type,
                             activation_affine(lowering->recipe, constant_range(output), type)};
        TRY(encode_constant(lowering, output, encoding, &converted));
    } else {
        TRY(convert_tensor(lowering->draft, graph->operator_count, output,
                           encoding_as(lowering, output, type), &converted));
    }
    return replace_output(graph, output, converted);
}

static bool round_in_turn(void *context, size_t index, int worker) {
    (void)worker;
    const Lowering *lowering = context;
    const Rounding *rounding = &lowering->roundings[index];
    round_weights(lowering->backend, &rounding->layer, rounding->scales, rounding->codes);
    return true;
}

bool lower_draft(const TareRecipe *recipe, Pool *pool, Draft *draft) {
    SCOPED_ARENA(scratch);
    Graph *graph = draft->graph;
    Lowering lowering = {recipe,
                         draft,
                         graph,
                         &scratch,
                         .first_new = graph->tensor_count,
                         .is_trained = has_learned_ranges(graph)};
    Operator **operators;
    size_t operator_count = graph->operator_count;
    TRY(backend_choose(&lowering.backend) && draft_cover_tensors(draft));
    TRY(DUPLICATE(&scratch, operators, graph->operators, operator_count));
    TRY(ALLOCATE(&scratch, lowering.is_real, graph->tensor_count));
    TRY(ALLOCATE(&scratch, lowering.latest_weights, graph->tensor_count));
    for (size_t t = 0; t < graph->tensor_count; t++)
        lowering.is_real[t] = graph->tensors[t]->type == TARE_FLOAT32;
    for (size_t i = 0; i < graph->inputs.count; i++) {
        Tensor *input = graph->inputs.items[i];
        TareType type = draft->choices[input->index].precision;
        if (input->type == TARE_FLOAT32 && type_is_code(type))
            TRY(encode_tensor(&lowering, input, encoding_as(&lowering, input, type)));
    }
    for (size_t i = 0; i < operator_count; i++)
        TRY(lower_operator(&lowering, operators[i]) || fail_in_operator(operators[i]));
    for (size_t i = 0; i < graph->outputs.count; i++)
        TRY(lower_output(&lowering, graph->outputs.items[i]));
    return pool_for(pool, lowering.rounding_count, round_in_turn, &lowering);
}
