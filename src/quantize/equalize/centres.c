#include "quantize/equalize/centres.h"

#include "quantize/equalize/channels.h"
#include "quantize/linear.h"

static bool is_plain_sum(const Operator *op) {
    if (op->code != OP_ADD || op->options.activation != ACTIVATION_NONE) return false;
    size_t channels = shape_channels(&op->outputs.items[0]->shape);
    return shape_channels(&op->inputs.items[0]->shape) == channels &&
           shape_channels(&op->inputs.items[1]->shape) == channels;
}

static bool takes_offsets(const Operator *op, const bool *may_shift) {
    Linear layer;
    if (float_linear_of(op, &layer)) return !linear_pads(op, &layer);
    if (op_descriptor(op)->traits & TRAIT_READS_SHAPES) return true;
    return (keeps_channels(op) || is_plain_sum(op)) && may_shift[op->outputs.items[0]->index];
}

static bool gives_offsets(const Draft *draft, const Tensor *tensor) {
    const Choice *choice = &draft->choices[tensor->index];
    Linear layer;
    if (choice->is_adapter) return !type_is_code(choice->precision);
    return float_linear_of(tensor->producer, &layer) &&
           tensor->producer->options.activation == ACTIVATION_NONE;
}

static bool new_centres(Draft *draft, const Tensor *tensor, float **centres) {
    TRY(ALLOCATE(draft->graph->model->arena, *centres, shape_channels(&tensor->shape)));
    draft->choices[tensor->index].centres = *centres;
    return true;
}

static float middle(const TensorCosts *costs, size_t channel) {
    const Tail *high = &costs->highs[channel], *low = &costs->lows[channel];
    return (fminf(high->edge + 3 * high->decay, high->limit) -
            fminf(low->edge + 3 * low->decay, low->limit)) /
           2;
}

static float centre_of(const Draft *draft, const Tensor *tensor, size_t channel) {
    const float *centres = draft->choices[tensor->index].centres;
    return centres ? centres[channel] : 0;
}

/* A sum's offset is its terms'. A term that serves only the sum meets it half way. */
static bool centre_sum(Draft *draft, const TensorCosts *costs, const Operator *op) {
    const Tensor *sum = op->outputs.items[0];
    Tensor *const *terms = op->inputs.items;
    float *centres, *own = NULL;
    for (size_t side = 0; side < 2; side++)
        if (graph_sole_consumer(draft->graph, terms[side]) && gives_offsets(draft, terms[side]))
            own = (float *)draft->choices[terms[side]->index].centres;
    TRY(new_centres(draft, sum, &centres));
    for (size_t c = 0; c < shape_channels(&sum->shape); c++) {
        centres[c] = centre_of(draft, terms[0], c) + centre_of(draft, terms[1], c);
        if (!own || !costs[sum->index].highs) continue;
        float change = 0.7F * (middle(&costs[sum->index], c) - centres[c]);
        own[c] += change;
        centres[c] += change;
    }
    return true;
}

bool choose_centres(Draft *draft, const TensorCosts *costs) {
    SCOPED_ARENA(scratch);
    const Graph *graph = draft->graph;
    bool *may_shift;
    TRY(ALLOCATE(&scratch, may_shift, graph->tensor_count));
    for (size_t t = 0; t < graph->tensor_count; t++)
        may_shift[t] = is_real_activation(graph->tensors[t]) && !draft->choices[t].is_pinned &&
                       !draft->choices[t].is_judged;
    for (size_t i = 0; i < graph->outputs.count; i++)
        may_shift[graph->outputs.items[i]->index] = false;
    for (size_t i = graph->operator_count; i-- > 0;) {
        const Operator *op = graph->operators[i];
        bool takes = takes_offsets(op, may_shift);
        for (size_t slot = 0; !takes && slot < op->inputs.count; slot++)
            if (op->inputs.items[slot]) may_shift[op->inputs.items[slot]->index] = false;
    }
    for (size_t i = 0; i < graph->operator_count; i++) {
        const Operator *op = graph->operators[i];
        const Tensor *output = op->outputs.count ? op->outputs.items[0] : NULL;
        if (!output || !may_shift[output->index]) continue;
        float *centres;
        if (gives_offsets(draft, output) && costs[output->index].highs) {
            TRY(new_centres(draft, output, &centres));
            for (size_t c = 0; c < shape_channels(&output->shape); c++)
                centres[c] = middle(&costs[output->index], c);
        } else if (is_plain_sum(op)) {
            TRY(centre_sum(draft, costs, op));
        } else if (keeps_channels(op)) {
            draft->choices[output->index].centres =
                draft->choices[op->inputs.items[0]->index].centres;
        }
    }
    return true;
}
