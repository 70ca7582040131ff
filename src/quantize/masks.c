#include "quantize/masks.h"

#include "base/numbers.h"
#include "graph/edit.h"
#include "quantize/linear.h"

enum { MOST_STEPS_TO_SOFTMAX = 6 };

/* The passes may still widen the ranges. */
static const float RANGE_MARGIN = 2;

static bool ends_in_softmax(const Graph *graph, const Tensor *tensor, int steps) {
    if (!steps || tensor_list_has(graph->outputs, tensor)) return false;
    for (size_t i = 0; i < tensor->consumer_count; i++) {
        const Operator *op = tensor->consumers[i];
        unsigned traits = op_descriptor(op)->traits;
        if (op->code == OP_SOFTMAX || traits & TRAIT_READS_SHAPES) continue;
        if (op->code != OP_ADD && !(traits & TRAIT_MOVES_DATA)) return false;
        for (size_t slot = 0; slot < op->outputs.count; slot++)
            if (!ends_in_softmax(graph, op->outputs.items[slot], steps - 1)) return false;
    }
    return true;
}

bool is_softmax_mask(const Graph *graph, const Tensor *tensor) {
    return ends_in_softmax(graph, tensor, MOST_STEPS_TO_SOFTMAX);
}

static float weight_magnitudes(const Linear *layer, size_t output) {
    float sum = 0;
    for (size_t tap = 0; tap < layer->taps; tap++)
        for (size_t i = 0; i < layer->depth; i++)
            sum +=
                fabsf(((const float *)layer->weights->data)[linear_offset(layer, output, tap) + i]);
    return sum;
}

static bool cut_biases(Draft *draft, Operator *op, const Linear *layer) {
    SCOPED_ARENA(scratch);
    float input = RANGE_MARGIN * range_span(draft->choices[layer->data->index].range);
    float output = RANGE_MARGIN * range_span(draft->choices[layer->output->index].range);
    if (input == 0 || output == 0) return true;
    float *biases;
    bool has_cut = false;
    TRY(DUPLICATE(&scratch, biases, (const float *)layer->bias->data, layer->outputs));
    for (size_t o = 0; o < layer->outputs; o++) {
        if (!(fabsf(biases[o]) > output)) continue;
        float limit = output + input * weight_magnitudes(layer, o);
        has_cut |= fabsf(biases[o]) > limit;
        biases[o] = CLAMP(biases[o], -limit, limit);
    }
    Tensor *bias;
    if (!has_cut) return true;
    TRY(graph_add_constant(draft->graph, layer->output, "bias", TARE_FLOAT32, layer->bias->shape,
                           biases, &bias));
    bias->name = layer->bias->name;
    return graph_set_operator_input(draft->graph, op, layer->rule->bias_slot, bias);
}

bool cut_saturating_biases(Draft *draft) {
    for (size_t i = 0; i < draft->graph->operator_count; i++) {
        Operator *op = draft->graph->operators[i];
        Linear layer;
        if (type_is_code(draft_precision(draft, op)) && float_linear_of(op, &layer) && layer.bias)
            TRY(cut_biases(draft, op, &layer));
    }
    return draft_cover_tensors(draft);
}
