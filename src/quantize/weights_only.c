#include "quantize/weights_only.h"

#include "graph/edit.h"
#include "ops/sequence/lstm.h"
#include "quantize/calibrate/state.h"
#include "quantize/gate.h"
#include "quantize/lower/convert.h"
#include "quantize/lower/weights.h"
#include "quantize/precision.h"

/* Smaller weights save less than their scales take, and their layers are often the sensitive ones.
 */
enum { LEAST_DYNAMIC_WEIGHTS = 1024 };

static bool is_float_constant(const Tensor *tensor) {
    return tensor && tensor->data && tensor->type == TARE_FLOAT32;
}

/* Whether the runtime is to quantize the layer's inputs as they come. LiteRT could for a depthwise
 * layer, but that rounds weak channels away, and XNNPACK takes only the float form. */
static bool has_dynamic_kernel(const Operator *op, const Linear *layer) {
    return op->code != OP_TRANSPOSE_CONV && !layer->outputs_last && layer->groups == 1;
}

static bool widen_before(Graph *graph, const Operator *op, Tensor *codes, Tensor **reals) {
    TRY(graph_derive_tensor(graph, codes, "float32", reals));
    (*reals)->type = TARE_FLOAT32;
    (*reals)->quantization = (Quantization){0};
    Operator widen = {.code = OP_DEQUANTIZE, .inputs = TENSORS(codes), .outputs = TENSORS(*reals)};
    return graph_insert_operator(graph, op->position, &widen, NULL);
}

/* `stored` has, by float tensor, the int8 weights that other layers already made of it. */
static bool quantize_layer(const TareRecipe *recipe, Graph *graph, Operator *op, Linear layer,
                           Tensor **stored) {
    Arena *arena = graph->model->arena;
    const Backend *backend;
    if (tensor_elements(layer.weights) < LEAST_DYNAMIC_WEIGHTS) return true;
    Tensor **weights = &stored[layer.weights->index];
    bool per_channel = takes_channel_scales(recipe, op);
    if (!*weights || (*weights)->quantization.axis != layer.rule->channel_axis) {
        float *scales;
        int8_t *codes;
        TRY(backend_choose(&backend) && ALLOCATE(arena, scales, layer.outputs));
        TRY(ALLOCATE(arena, codes, tensor_elements(layer.weights)));
        TRY(natural_weight_scales(backend, &layer, scales));
        if (!per_channel) level_scales(scales, layer.outputs);
        round_weights(backend, &layer, scales, codes);
        TRY(graph_add_tensor(graph, layer.weights, weights));
        TRY(store_weights(arena, &layer, *weights, codes, scales, per_channel));
    }
    Tensor *operand = *weights;
    op->options.asymmetric_inputs = true;
    if (!has_dynamic_kernel(op, &layer)) TRY(widen_before(graph, op, *weights, &operand));
    return graph_set_operator_input(graph, op, layer.rule->weights_slot, operand);
}

static bool quantize_whole(Graph *graph, Operator *op, size_t slot) {
    float scale;
    return weight_scale(op->inputs.items[slot], INT8_MAX, NULL, 1, &scale) &&
           lower_constant(graph, op, slot, TARE_INT8, scale);
}

/* Only the rows that are picked become float again. */
static bool quantize_table(Graph *graph, Operator *op, size_t slot, Tensor **stored) {
    Tensor *table = op->inputs.items[slot], *rows = op->outputs.items[0], *codes;
    if (!is_float_constant(table) || tensor_elements(table) < LEAST_DYNAMIC_WEIGHTS) return true;
    Tensor **earlier = &stored[table->index];
    TRY(*earlier && (*earlier)->quantization.count == 1
            ? graph_set_operator_input(graph, op, slot, *earlier)
            : quantize_whole(graph, op, slot));
    *earlier = op->inputs.items[slot];
    TRY(graph_derive_tensor(graph, rows, "int8", &codes));
    codes->type = TARE_INT8;
    codes->quantization = (*earlier)->quantization;
    operator_set_output(op, 0, codes);
    Operator widen = {.code = OP_DEQUANTIZE, .inputs = TENSORS(codes), .outputs = TENSORS(rows)};
    return graph_insert_operator(graph, op->position + 1, &widen, NULL);
}

/* The kernel wants all its weights in one type. */
static bool quantize_lstm(Graph *graph, Operator *op) {
    size_t count = 0, slots[LSTM_BIASES], weights = 0;
    for (size_t slot = LSTM_INPUT_WEIGHTS; slot <= LSTM_PROJECTION; slot++) {
        const Tensor *input = operator_input(op, slot);
        if (!input || (slot >= LSTM_BIASES && slot < LSTM_PROJECTION)) continue;
        if (!is_float_constant(input)) return true;
        weights += tensor_elements(input);
        slots[count++] = slot;
    }
    if (weights < LEAST_DYNAMIC_WEIGHTS) return true;
    op->options.asymmetric_inputs = true;
    for (size_t i = 0; i < count; i++)
        TRY(quantize_whole(graph, op, slots[i]));
    return true;
}

static bool quantize_operator(const TareRecipe *recipe, Graph *graph, Operator *op,
                              Tensor **stored) {
    Linear layer;
    switch (op->code) {
    case OP_GATHER:
    case OP_GATHER_ND: return quantize_table(graph, op, 0, stored);
    case OP_EMBEDDING_LOOKUP: return quantize_table(graph, op, 1, stored);
    case OP_UNIDIRECTIONAL_SEQUENCE_LSTM: return quantize_lstm(graph, op);
    case OP_CUSTOM: return true;
    default:
        return !float_linear_of(op, &layer) || quantize_layer(recipe, graph, op, layer, stored);
    }
}

static bool quantize_graph(const TareRecipe *recipe, Graph *graph) {
    SCOPED_ARENA(scratch);
    Tensor **stored;
    TRY(ALLOCATE(&scratch, stored, graph->tensor_count));
    for (size_t position = 0; position < graph->operator_count; position++) {
        Operator *op = graph->operators[position];
        TareType kept = kept_precision(recipe, op);
        if (kept == TARE_FLOAT32) continue;
        bool halves = recipe->scheme == SCHEME_FLOAT16 || kept != UNSTATED_TYPE;
        TRY((halves ? halve_constants(graph, op) : quantize_operator(recipe, graph, op, stored)) ||
            fail_in_operator(op));
        position = op->position;
    }
    return true;
}

bool quantize_weights_only(const TareRecipe *recipe, Model *model) {
    for (size_t g = 0; g < model->graph_count; g++)
        TRY(quantize_graph(recipe, model->graphs[g]));
    return finish_model(model);
}

bool prove_weights_only(Subject *subject, const Model *quantized, Arena *account_arena,
                        GraphAccount *account) {
    SCOPED_ARENA(scratch);
    Graph *runnable;
    Outputs outputs;
    Baseline baseline;
    Score *scores;
    uint8_t *verdicts;
    if (!subject->feed) return true;
    TRY(settle_copy(&scratch, subject->graph, &runnable) &&
        outputs_find(&scratch, runnable, &outputs));
    subject->runnable = runnable;
    if (subject->recipe->state_count) TRY(roll_state(&scratch, subject));
    TRY(ALLOCATE(&scratch, verdicts, feed_count(subject->feed)) &&
        screen_samples(subject, verdicts));
    TRY(deal_samples(&scratch, subject, verdicts) && ALLOCATE(&scratch, scores, outputs.count));
    warn_of_skipped_samples(subject, verdicts);
    TRY(baseline_record(&scratch, runnable, &outputs, NULL, subject->feed, subject->held_out.items,
                        subject->held_out.count, subject->job, &baseline));
    TRY(fidelity_measure(&baseline, quantized, subject->job, scores));
    size_t failed = gate_failure(subject->recipe, &outputs, scores);
    if (failed == outputs.count)
        return account_for_proof(account_arena, subject, &baseline, scores, account);
    const char *failure =
        describe_failure(&scratch, subject->recipe, &outputs.judged[failed], &scores[failed]);
    return failure && FAIL(TARE_REFUSED,
                           "%s. Find the layers with --min-sqnr none and `tare compare`, "
                           "and spare them with --keep GLOB=float32",
                           failure);
}

bool require_shrinkable(const TareRecipe *recipe, const Model *source) {
    size_t int8_bytes = 0, float_bytes = 0;
    for (size_t g = 0; g < source->graph_count; g++) {
        for (size_t t = 0; t < source->graphs[g]->tensor_count; t++) {
            const Tensor *tensor = source->graphs[g]->tensors[t];
            if (tensor->type == TARE_FLOAT32) float_bytes += tensor->data_size;
            if (tensor->type == TARE_INT8 && tensor->quantization.count)
                int8_bytes += tensor->data_size;
        }
    }
    REQUIRE(
        recipe_quantizes_activations(recipe) || int8_bytes <= float_bytes / 2,
        "the model's weights are already quantized to int8, so --scheme %s would not shrink it; "
        "--scheme int8 quantizes its activations too",
        scheme_name(recipe->scheme));
    return true;
}
