/* The float LSTM in all its variations, and its gradient through time. */
#include <math.h>
#include <string.h>

#include "graph/values.h"
#include "ops/sequence/lstm.h"

typedef struct {
    Lstm lstm;
    size_t input_count;
    RealProjection from_input, from_hidden, projection;
    RealProjection to_input, to_hidden, to_cells; /* their transposes, for the gradient */
    const float *peepholes, *norm_gains, *biases; /* by gate and cell */
    Squash logistic, squash;
    float cell_clip, projection_clip; /* infinite for none */
    size_t memory_offset;             /* in the scratch memory, past the projections' own */
} RealLstm;

/* All that one step computes. The gradient keeps one for each step. */
typedef struct {
    float *gates, *normalized; /* by gate and cell */
    float *inverse_deviations; /* by gate */
    float *old_cell, *cell, *squashed, *gated;
    float *hidden;
} Moment;

static size_t moment_size(const Lstm *lstm) {
    return (2 * GATE_COUNT + 4) * lstm->cells + GATE_COUNT + lstm->outputs;
}

static Moment moment_at(const Lstm *lstm, float *memory) {
    size_t cells = lstm->cells;
    float *rest = memory + 2 * GATE_COUNT * cells + GATE_COUNT;
    return (Moment){memory,
                    memory + GATE_COUNT * cells,
                    rest - GATE_COUNT,
                    rest,
                    rest + cells,
                    rest + 2 * cells,
                    rest + 3 * cells,
                    rest + 4 * cells};
}

static void normalize(const RealLstm *layer, const Moment *now, size_t gate) {
    size_t cells = layer->lstm.cells, first = gate * cells;
    float mean = 0, variance = 0;
    for (size_t i = first; i < first + cells; i++)
        mean += now->gates[i] / (float)cells;
    for (size_t i = first; i < first + cells; i++)
        variance += (now->gates[i] - mean) * (now->gates[i] - mean) / (float)cells;
    now->inverse_deviations[gate] = 1 / sqrtf(variance + 1e-8F);
    for (size_t i = first; i < first + cells; i++) {
        now->normalized[i] = (now->gates[i] - mean) * now->inverse_deviations[gate];
        now->gates[i] = now->normalized[i] * layer->norm_gains[i] + layer->biases[i];
    }
}

static void open_gate(const RealLstm *layer, const Moment *now, size_t gate, const float *driven,
                      const float *cell) {
    size_t cells = layer->lstm.cells, first = gate * cells;
    float *own = now->gates + first;
    for (size_t i = 0; i < cells; i++)
        own[i] += driven[first + i];
    for (size_t i = 0; layer->lstm.has_peepholes && i < cells; i++)
        own[i] += layer->peepholes[first + i] * cell[i];
    if (layer->lstm.normalizes) normalize(layer, now, gate);
    squash_apply(gate == GATE_CELL ? &layer->squash : &layer->logistic, own, own, cells);
}

/* `driven` is the input's share of the gates. Moves the state, `cell` and `hidden`, on. */
static void advance(const RealLstm *layer, const Moment *now, const float *driven, float *cell,
                    float *hidden, void *scratch) {
    const Lstm *lstm = &layer->lstm;
    size_t cells = lstm->cells;
    float *admitted = now->gates + GATE_INPUT * cells, *kept = now->gates + GATE_FORGET * cells;
    float *news = now->gates + GATE_CELL * cells, *shown = now->gates + GATE_OUTPUT * cells;
    real_projection_run(&layer->from_hidden, hidden, now->gates, scratch);
    for (size_t gate = lstm->couples_gates; gate < GATE_OUTPUT; gate++)
        open_gate(layer, now, gate, driven, cell);
    for (size_t i = 0; i < cells; i++) {
        if (lstm->couples_gates) admitted[i] = 1 - kept[i];
        float sum = kept[i] * cell[i] + admitted[i] * news[i];
        now->old_cell[i] = cell[i];
        now->cell[i] = cell[i] = CLAMP(sum, -layer->cell_clip, layer->cell_clip);
    }
    open_gate(layer, now, GATE_OUTPUT, driven, cell);
    squash_apply(&layer->squash, cell, now->squashed, cells);
    float *gated = lstm->projects ? now->gated : now->hidden;
    for (size_t i = 0; i < cells; i++)
        gated[i] = shown[i] * now->squashed[i];
    if (lstm->projects) real_projection_run(&layer->projection, gated, now->hidden, scratch);
    for (size_t i = 0; i < lstm->outputs; i++)
        hidden[i] = CLAMP(now->hidden[i], -layer->projection_clip, layer->projection_clip);
}

static size_t driven_size(const Lstm *lstm) {
    return lstm->sequences.batches * lstm->sequences.steps * GATE_COUNT * lstm->cells;
}

static bool run_real_lstm(const void *parameters, const Call *call) {
    const RealLstm *layer = parameters;
    const Lstm *lstm = &layer->lstm;
    float *driven = (float *)((char *)call->scratch + layer->memory_offset);
    Moment now = moment_at(lstm, driven + driven_size(lstm));
    real_projection_run(&layer->from_input, call->inputs[0], driven, call->scratch);
    for (size_t batch = 0; batch < lstm->sequences.batches; batch++) {
        float *cell = (float *)call->inputs[LSTM_CELL_STATE] + batch * lstm->cells;
        float *hidden = (float *)call->inputs[LSTM_HIDDEN_STATE] + batch * lstm->outputs;
        for (size_t step = 0; step < lstm->sequences.steps; step++) {
            size_t row = sequence_row(&lstm->sequences, batch, step);
            advance(layer, &now, driven + row * GATE_COUNT * lstm->cells, cell, hidden,
                    call->scratch);
            memcpy((float *)call->outputs[0] + row * lstm->outputs, hidden,
                   lstm->outputs * sizeof *hidden);
        }
    }
    return true;
}

/* The derivative of the layer's own activation, from its result. */
static float squash_slope(const RealLstm *layer, float value) {
    const RealSettings *bounds = &layer->squash.settings;
    if (layer->squash.is_tanh) return 1 - value * value;
    return value > bounds->low && value < bounds->high ? 1 : 0;
}

/* Carries one gate's gradient back through its activation and its normalization. */
static void close_gate(const RealLstm *layer, const Moment *now, size_t gate, float *slopes) {
    size_t cells = layer->lstm.cells, first = gate * cells;
    for (size_t i = first; i < first + cells; i++) {
        float value = now->gates[i];
        slopes[i] *= gate == GATE_CELL ? squash_slope(layer, value) : value * (1 - value);
    }
    if (!layer->lstm.normalizes) return;
    float mean = 0, along = 0;
    for (size_t i = first; i < first + cells; i++) {
        slopes[i] *= layer->norm_gains[i];
        mean += slopes[i] / (float)cells;
        along += slopes[i] * now->normalized[i] / (float)cells;
    }
    for (size_t i = first; i < first + cells; i++)
        slopes[i] = (slopes[i] - mean - along * now->normalized[i]) * now->inverse_deviations[gate];
}

/* `cell` and `hidden` hold the state's gradients, and move one step back. `slopes` gets those of
 * the gates' sums. */
static void retreat(const RealLstm *layer, const Moment *now, float *slopes, float *cell,
                    float *hidden, void *scratch) {
    const Lstm *lstm = &layer->lstm;
    size_t cells = lstm->cells;
    size_t in = GATE_INPUT * cells, forget = GATE_FORGET * cells, news = GATE_CELL * cells;
    size_t out = GATE_OUTPUT * cells;
    for (size_t i = 0; i < lstm->outputs; i++)
        if (fabsf(now->hidden[i]) >= layer->projection_clip) hidden[i] = 0;
    const float *gated = lstm->projects ? now->gated : hidden;
    if (lstm->projects) real_projection_run(&layer->to_cells, hidden, now->gated, scratch);
    for (size_t i = 0; i < cells; i++)
        slopes[out + i] = gated[i] * now->squashed[i];
    close_gate(layer, now, GATE_OUTPUT, slopes);
    for (size_t i = 0; i < cells; i++) {
        cell[i] += gated[i] * now->gates[out + i] * squash_slope(layer, now->squashed[i]) +
                   slopes[out + i] * layer->peepholes[out + i];
        if (fabsf(now->cell[i]) >= layer->cell_clip) cell[i] = 0;
        float admitted = cell[i] * now->gates[news + i];
        slopes[in + i] = lstm->couples_gates ? 0 : admitted;
        slopes[forget + i] = cell[i] * now->old_cell[i] - (lstm->couples_gates ? admitted : 0);
        slopes[news + i] = cell[i] * now->gates[in + i];
    }
    for (size_t gate = lstm->couples_gates; gate < GATE_OUTPUT; gate++)
        close_gate(layer, now, gate, slopes);
    for (size_t i = 0; i < cells; i++)
        cell[i] = cell[i] * now->gates[forget + i] + slopes[in + i] * layer->peepholes[in + i] +
                  slopes[forget + i] * layer->peepholes[forget + i];
    real_projection_run(&layer->to_hidden, slopes, hidden, scratch);
}

/* The forward run has overwritten the state, so this repeats it from a state that was reset. */
static bool run_lstm_gradient(const void *parameters, const Call *call) {
    const RealLstm *layer = parameters;
    const Lstm *lstm = &layer->lstm;
    const float *output_gradient = call->inputs[layer->input_count + 1];
    float *driven = (float *)((char *)call->scratch + layer->memory_offset);
    float *cell = driven + driven_size(lstm), *hidden = cell + lstm->cells;
    float *moments = hidden + lstm->outputs;
    size_t state_size = (lstm->cells + lstm->outputs) * sizeof *cell;
    real_projection_run(&layer->from_input, call->inputs[0], driven, call->scratch);
    for (size_t batch = 0; batch < lstm->sequences.batches; batch++) {
        for (size_t turn = 0, steps = lstm->sequences.steps; turn < 2 * steps; turn++) {
            size_t step = turn < steps ? turn : 2 * steps - 1 - turn;
            size_t row = sequence_row(&lstm->sequences, batch, step);
            Moment now = moment_at(lstm, moments + step * moment_size(lstm));
            if (turn == 0 || turn == steps) memset(cell, 0, state_size);
            for (size_t i = 0; turn >= steps && i < lstm->outputs; i++)
                hidden[i] += output_gradient[row * lstm->outputs + i];
            float *sums = driven + row * GATE_COUNT * lstm->cells;
            if (turn < steps)
                advance(layer, &now, sums, cell, hidden, call->scratch);
            else
                retreat(layer, &now, sums, cell, hidden, call->scratch);
        }
    }
    if (call->outputs[0])
        real_projection_run(&layer->to_input, driven, call->outputs[0], call->scratch);
    size_t batches = lstm->sequences.batches;
    if (call->outputs[LSTM_HIDDEN_STATE])
        memset(call->outputs[LSTM_HIDDEN_STATE], 0, batches * lstm->outputs * sizeof(float));
    if (call->outputs[LSTM_CELL_STATE])
        memset(call->outputs[LSTM_CELL_STATE], 0, batches * lstm->cells * sizeof(float));
    return true;
}

static bool gate_vectors(Arena *arena, const Tensor *const *tensors, size_t cells,
                         const float **vectors) {
    float *values;
    TRY(ALLOCATE(arena, values, GATE_COUNT * cells));
    for (size_t gate = 0; gate < GATE_COUNT; gate++)
        if (tensors[gate])
            TRY(tensor_to_reals(tensors[gate], tensors[gate]->data, values + gate * cells));
    *vectors = values;
    return true;
}

static bool prepare_layer(const Operator *op, const Preparation *preparation, Step *step,
                          RealLstm *layer) {
    const Lstm *lstm = &layer->lstm;
    Arena *arena = preparation->arena;
    TRY(lstm_of(op, &layer->lstm));
    TRY(require_reals(op, LSTM_HIDDEN_STATE) && require_reals(op, LSTM_CELL_STATE));
    TRY(gate_vectors(arena, lstm->peepholes.weights, lstm->cells, &layer->peepholes));
    TRY(gate_vectors(arena, lstm->norm_gains.weights, lstm->cells, &layer->norm_gains));
    TRY(gate_vectors(arena, lstm->from_input.biases, lstm->cells, &layer->biases));
    TRY(squash_of(op->options.activation, preparation->backend, &layer->squash));
    layer->logistic.kernel = &WIDE_KERNELS(unary_kernels, preparation->backend)->of[UNARY_LOGISTIC];
    float projection_clip = lstm->projects ? op->options.projection_clip : 0;
    layer->projection_clip = projection_clip > 0 ? projection_clip : INFINITY;
    layer->cell_clip = op->options.cell_clip > 0 ? op->options.cell_clip : INFINITY;
    layer->input_count = op->inputs.count;
    *step = (Step){.parameters = layer, .parts = 1, .packs_constants = !op->inputs.items[0]->data};

    /* A normalized gate gets its bias afterwards. */
    Stack from_input = lstm->from_input;
    if (lstm->normalizes) memset(from_input.biases, 0, sizeof from_input.biases);
    size_t rows = lstm->sequences.batches * lstm->sequences.steps;
    return real_projection_prepare(&from_input, rows, false, preparation, step,
                                   &layer->from_input) &&
           real_projection_prepare(&lstm->from_hidden, 1, false, preparation, step,
                                   &layer->from_hidden) &&
           real_projection_prepare(&lstm->projection, lstm->projects, false, preparation, step,
                                   &layer->projection);
}

static void reserve_memory(RealLstm *layer, size_t floats, Step *step) {
    layer->memory_offset = step->scratch_size;
    step->scratch_size += (driven_size(&layer->lstm) + floats) * sizeof(float);
}

bool prepare_real_lstm(const Operator *op, const Preparation *preparation, Step *step) {
    RealLstm *layer;
    TRY(ALLOCATE(preparation->arena, layer, 1) && prepare_layer(op, preparation, step, layer));
    step->run = run_real_lstm;
    reserve_memory(layer, moment_size(&layer->lstm), step);
    return true;
}

bool prepare_lstm_gradient(const Operator *op, const Preparation *preparation, Step *step) {
    RealLstm *layer;
    TRY(ALLOCATE(preparation->arena, layer, 1) && prepare_layer(op, preparation, step, layer));
    const Lstm *lstm = &layer->lstm;
    size_t steps = lstm->sequences.steps;
    TRY(real_projection_prepare(&lstm->from_input, lstm->sequences.batches * steps, true,
                                preparation, step, &layer->to_input));
    TRY(real_projection_prepare(&lstm->from_hidden, 1, true, preparation, step, &layer->to_hidden));
    TRY(real_projection_prepare(&lstm->projection, lstm->projects, true, preparation, step,
                                &layer->to_cells));
    step->run = run_lstm_gradient;
    reserve_memory(layer, lstm->cells + lstm->outputs + steps * moment_size(lstm), step);
    return true;
}
