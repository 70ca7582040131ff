#include "quantize/weights_only.h"

#include "graph/edit.h"
#include "quantize/calibrate/state.h"
#include "quantize/gate.h"
#include "quantize/lower/convert.h"
#include "quantize/lower/weights.h"
#include "quantize/precision.h"

/* Smaller weights save less than their scales take, and their layers are often the sensitive ones.
 */
enum { LEAST_DYNAMIC_WEIGHTS = 1024 };

static bool has_dynamic_form(const Operator *op, Linear *layer) {
    bool is_layer = op->code == OP_CONV_2D || op->code == OP_DEPTHWISE_CONV_2D ||
                    op->code == OP_FULLY_CONNECTED;
    return is_layer && float_linear_of(op, layer) && (layer->groups == 1 || layer->outputs_last) &&
           tensor_elements(layer->weights) >= LEAST_DYNAMIC_WEIGHTS;
}

/* `stored` has, by float tensor, the int8 weights that other layers already made of it. */
static bool quantize_layer(const TareRecipe *recipe, Graph *graph, Operator *op, Tensor **stored) {
    Arena *arena = graph->model->arena;
    const Backend *backend;
    Linear layer;
    if (!has_dynamic_form(op, &layer)) return true;
    Tensor **weights = &stored[layer.weights->index];
    /* The dynamic depthwise kernel takes nothing but a scale for each channel. */
    bool per_channel = takes_channel_scales(recipe, op) || layer.outputs_last;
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
    op->options.asymmetric_inputs = true;
    return graph_set_operator_input(graph, op, layer.rule->weights_slot, *weights);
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
        TRY((halves ? halve_constants(graph, op) : quantize_layer(recipe, graph, op, stored)) ||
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
        return account_for_proof(account_arena, subject, &outputs, scores, account);
    const char *failure =
        describe_failure(&scratch, subject->recipe, &outputs.judged[failed], &scores[failed]);
    return failure && FAIL(TARE_REFUSED,
                           "%s. Find the layers with --min-sqnr none and `tare compare`, "
                           "and spare them with --keep GLOB=float32",
                           failure);
}
