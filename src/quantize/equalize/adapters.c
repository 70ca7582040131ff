#include "quantize/equalize/adapters.h"

#include "graph/edit.h"
#include "quantize/equalize/channels.h"
#include "quantize/equalize/costs.h"
#include "quantize/precision.h"

/* An added operator must cut the error by this factor where it stands, and by this share of all. */
static const double WORTHWHILE_FACTOR = 8, WORTHWHILE_SHARE = 0.2;

/* Leaves the adapter's output unread. */
static bool insert_adapter(const TareRecipe *recipe, Draft *draft, size_t position, Tensor *source,
                           TareType precision, Tensor **adapted) {
    const float one = 1;
    Tensor *constant;
    Operator *op;
    TRY(graph_add_constant(draft->graph, source, "gains", TARE_FLOAT32, (Shape){1, {1}}, &one,
                           &constant));
    TRY(draft_derive_tensor(draft, source, "levelled", adapted));
    Operator product = {
        .code = OP_MUL, .inputs = TENSORS(source, constant), .outputs = TENSORS(*adapted)};
    TRY(graph_insert_operator(draft->graph, position, &product, &op));
    Choice *choice = &draft->choices[(*adapted)->index];
    *choice = (Choice){precision, choice->range, .origin = choice->origin, .is_adapter = true};
    return operator_takes(recipe, op, precision) || FAIL(TARE_UNSUPPORTED, "the target has no MUL");
}

static double levelled_loss(const Study *study, const Tensor *input) {
    const Extremes *extremes = &study->reach.extremes[input->index];
    double loss = 0;
    for (size_t c = 0; c < shape_channels(&input->shape); c++) {
        double step = ((double)extremes->highs[c] + extremes->lows[c]) / UINT8_MAX;
        loss += study->sensitivities[input->index].live_gradient2[c] * step * step / 12;
    }
    return loss;
}

static bool level_inputs(const Subject *subject, const Study *study, Draft *draft) {
    SCOPED_ARENA(scratch);
    Graph *graph = draft->graph;
    double *losses, total = 0;
    TRY(predict_rounding_losses(&scratch, study, draft, &losses));
    for (size_t t = 0; t < graph->tensor_count; t++)
        total += losses[t];
    for (size_t i = 0; i < graph->inputs.count; i++) {
        Tensor *input = graph->inputs.items[i], *adapted;
        double loss = losses[input->index];
        if (!(loss > WORTHWHILE_SHARE * total) || draft->choices[input->index].is_pinned ||
            !(loss > WORTHWHILE_FACTOR * levelled_loss(study, input)))
            continue;
        TRY(insert_adapter(subject->recipe, draft, 0, input, TARE_FLOAT32, &adapted));
        TRY(graph_redirect_consumers(graph, input, adapted));
        TRY(graph_set_operator_input(graph, adapted->producer, 0, input));
    }
    return true;
}

static bool level_parts(const Subject *subject, Draft *draft) {
    SCOPED_ARENA(scratch);
    Graph *graph = draft->graph;
    ChannelClasses classes;
    size_t tensor_count = graph->tensor_count;
    TRY(find_channel_classes(&scratch, draft, NULL, &classes));
    for (size_t i = graph->operator_count; i-- > 0;) {
        Operator *op = graph->operators[i];
        if (op->code != OP_CONCATENATION || !cuts_channels(op)) continue;
        if (draft_precision(draft, op) != TARE_INT8) continue;
        double whole = range_span(draft->choices[op->outputs.items[0]->index].range);
        for (size_t slot = 0; slot < op->inputs.count; slot++) {
            Tensor *part = op->inputs.items[slot], *adapted;
            if (!is_real_activation(part) || part->index >= tensor_count || !tensor_elements(part))
                continue;
            double span = range_span(draft->choices[part->index].range);
            if (channel_class(&classes, part, 0) != PINNED_CLASS ||
                !(WORTHWHILE_FACTOR * span * span < whole * whole))
                continue;
            TRY(insert_adapter(subject->recipe, draft, op->position, part, TARE_INT8, &adapted));
            TRY(graph_set_operator_input(graph, op, slot, adapted));
        }
    }
    return true;
}

bool insert_adapters(const Subject *subject, const Study *study, Draft *draft) {
    const TareRecipe *recipe = subject->recipe;
    if (recipe->input_type == TARE_FLOAT32 && recipe_allows_float(recipe) && !recipe->state_count)
        TRY(level_inputs(subject, study, draft));
    return level_parts(subject, draft);
}

static bool subtract_centres(Draft *draft, Operator *adapter, Shape shape, const float *centres) {
    Graph *graph = draft->graph;
    Tensor *source = adapter->inputs.items[0], *constant, *centred;
    TRY(graph_add_constant(graph, source, "centres", TARE_FLOAT32, shape, centres, &constant));
    TRY(draft_derive_tensor(draft, source, "centred", &centred));
    Operator op = {
        .code = OP_SUB, .inputs = TENSORS(source, constant), .outputs = TENSORS(centred)};
    return graph_insert_operator(graph, adapter->position, &op, NULL) &&
           graph_set_operator_input(graph, adapter, 0, centred);
}

bool finish_adapter(Draft *draft, Operator *op) {
    Graph *graph = draft->graph;
    Tensor *source = op->inputs.items[0], *adapted = op->outputs.items[0], *constant;
    Choice choice = draft->choices[adapted->index];
    Shape shape = {1, {(int32_t)shape_channels(&adapted->shape)}};
    if (choice.centres) TRY(subtract_centres(draft, op, shape, choice.centres));
    if (!choice.gains && !choice.centres) {
        graph_remove_operator(graph, op);
        return graph_redirect_consumers(graph, adapted, source);
    }
    if (!choice.gains) return true;
    if (type_is_code(choice.precision)) shape.dims[0] = 1;
    return graph_add_constant(graph, source, "gains", TARE_FLOAT32, shape, choice.gains,
                              &constant) &&
           graph_set_operator_input(graph, op, 1, constant) && draft_cover_tensors(draft);
}
