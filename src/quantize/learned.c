#include "quantize/learned.h"

#include "graph/edit.h"
#include "ops/math/levels.h"
#include "quantize/subject.h"

static bool opens_pair(const Graph *graph, const Operator *op) {
    if (op->code != OP_QUANTIZE || op->outputs.count != 1 ||
        !is_real_activation(operator_input(op, 0)))
        return false;
    const Tensor *codes = op->outputs.items[0];
    for (size_t i = 0; i < codes->consumer_count; i++)
        if (codes->consumers[i]->code != OP_DEQUANTIZE || codes->consumers[i]->outputs.count != 1)
            return false;
    return type_is_code(codes->type) && codes->quantization.count == 1 &&
           !tensor_list_has(graph->outputs, codes);
}

static bool unify_pair(Graph *graph, Operator *quantize) {
    Tensor *codes = quantize->outputs.items[0];
    TareAffine affine = tensor_affine(codes);
    while (codes->consumer_count) {
        Operator *op = codes->consumers[0];
        op->code = OP_FAKE_QUANT;
        op->file_details = NULL;
        op->options = (Options){.min = tare_affine_dequantize(affine, affine.lowest),
                                .max = tare_affine_dequantize(affine, affine.highest),
                                .bits = (int32_t)type_bits(codes->type)};
        REQUIRE(op->inputs.count == 1, "a DEQUANTIZE has %zu inputs", op->inputs.count);
        TRY(graph_set_operator_input(graph, op, 0, quantize->inputs.items[0]));
    }
    graph_remove_operator(graph, quantize);
    return true;
}

bool unify_learned_ranges(Model *model) {
    for (size_t g = 0; g < model->graph_count; g++) {
        Graph *graph = model->graphs[g];
        for (size_t i = graph->operator_count; i-- > 0;)
            if (opens_pair(graph, graph->operators[i])) TRY(unify_pair(graph, graph->operators[i]));
    }
    return true;
}

bool has_learned_ranges(const Graph *graph) {
    for (size_t i = 0; i < graph->operator_count; i++)
        if (graph->operators[i]->code == OP_FAKE_QUANT) return true;
    return false;
}

bool pin_learned_ranges(Draft *draft) {
    for (size_t i = 0; i < draft->graph->operator_count; i++) {
        const Operator *op = draft->graph->operators[i];
        if (op->code != OP_FAKE_QUANT) continue;
        Levels levels;
        TRY(fake_quant_levels(&op->options, &levels) || fail_in_operator(op));
        /* A narrow range leaves the lowest code unused. */
        Range range = {levels.low - (op->options.narrow_range ? levels.step : 0), levels.high};
        const Tensor *tensors[] = {op->outputs.items[0], op->inputs.items[0]};
        for (size_t side = 0; side < (graph_sole_consumer(draft->graph, tensors[1]) ? 2 : 1);
             side++) {
            draft->choices[tensors[side]->index].range = range;
            draft->choices[tensors[side]->index].is_pinned = true;
        }
    }
    return true;
}

bool require_no_gaps(const Draft *draft) {
    for (size_t t = 0; t < draft->choice_count; t++) {
        const Tensor *tensor = draft->graph->tensors[t];
        bool is_integer = type_is_code(draft->choices[t].precision);
        for (size_t i = 0; i < tensor->consumer_count; i++)
            is_integer |= type_is_code(draft_precision(draft, tensor->consumers[i]));
        REQUIRE(!is_real_activation(tensor) || !is_integer ||
                    !range_is_empty(draft->choices[t].range),
                "training left \"%s\" without a range; give samples with --data to fill such gaps",
                tensor->name);
    }
    return true;
}
