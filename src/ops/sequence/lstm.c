/* The fused LSTM: its operands, and how they are quantized. */
#include "ops/sequence/lstm.h"

#include "graph/edit.h"
#include "ops/operands.h"

static void gather_gates(const Operator *op, Lstm *lstm) {
    lstm->from_input = (Stack){GATE_COUNT, lstm->cells, lstm->sequences.features};
    lstm->from_hidden = (Stack){GATE_COUNT, lstm->cells, lstm->outputs};
    lstm->peepholes = lstm->norm_gains = (Stack){GATE_COUNT, lstm->cells, lstm->cells};
    for (size_t gate = lstm->couples_gates; gate < GATE_COUNT; gate++) {
        lstm->from_input.weights[gate] = operator_input(op, LSTM_INPUT_WEIGHTS + gate);
        lstm->from_input.biases[gate] = operator_input(op, LSTM_BIASES + gate);
        lstm->from_hidden.weights[gate] = operator_input(op, LSTM_RECURRENT_WEIGHTS + gate);
        lstm->norm_gains.weights[gate] = operator_input(op, LSTM_NORM_GAINS + gate);
        if (gate != GATE_CELL)
            lstm->peepholes.weights[gate] = operator_input(op, LSTM_PEEPHOLES + MIN(gate, 2));
        lstm->has_peepholes |= lstm->peepholes.weights[gate] != NULL;
        lstm->normalizes |= lstm->norm_gains.weights[gate] != NULL;
    }
}

bool lstm_of(const Operator *op, Lstm *lstm) {
    const Tensor *forget = operator_input(op, LSTM_INPUT_WEIGHTS + GATE_FORGET);
    const Tensor *projection = operator_input(op, LSTM_PROJECTION);
    *lstm =
        (Lstm){.couples_gates = !operator_input(op, LSTM_INPUT_WEIGHTS), .projects = projection};
    REQUIRE_SUPPORT(op->inputs.count > LSTM_CELL_STATE, "tare runs only the full form of an LSTM");
    REQUIRE(forget, "it has no forget gate");
    TRY(sequences_of(op, &lstm->sequences) && require_rank(forget, 2));
    lstm->cells = (size_t)forget->shape.dims[0];
    lstm->outputs = projection ? (size_t)projection->shape.dims[0] : lstm->cells;
    gather_gates(op, lstm);
    lstm->projection = (Stack){
        1, lstm->outputs, lstm->cells, {projection}, {operator_input(op, LSTM_PROJECTION + 1)}};
    for (size_t gate = lstm->couples_gates; gate < GATE_COUNT; gate++)
        REQUIRE(lstm->from_input.weights[gate] && lstm->from_hidden.weights[gate] &&
                    (!lstm->normalizes || lstm->norm_gains.weights[gate]),
                "gate %zu lacks some of its weights", gate);
    TRY(require_stack(&lstm->from_input, false));
    TRY(require_stack(&lstm->from_hidden, op->options.diagonal_recurrence));
    TRY(require_stack(&lstm->peepholes, true) && require_stack(&lstm->norm_gains, true));
    TRY(require_stack(&lstm->projection, false));
    return require_state(op->inputs.items[LSTM_HIDDEN_STATE], &lstm->sequences, lstm->outputs) &&
           require_state(op->inputs.items[LSTM_CELL_STATE], &lstm->sequences, lstm->cells);
}

bool lstm_is_plain(const Operator *op, const Lstm *lstm) {
    return !lstm->couples_gates && !lstm->has_peepholes && !lstm->normalizes && !lstm->projects &&
           !op->options.diagonal_recurrence && op->options.activation == ACTIVATION_TANH;
}

static bool infer_lstm(Operator *op) {
    Lstm lstm;
    TRY(lstm_of(op, &lstm));
    set_sequence_output(op, lstm.outputs);
    return true;
}

static bool prepare_lstm(const Operator *op, const Preparation *preparation, Step *step) {
    bool is_real = op->inputs.items[0]->type == TARE_FLOAT32;
    return (is_real ? prepare_real_lstm : prepare_code_lstm)(op, preparation, step);
}

static uint64_t count_lstm_macs(const Operator *op) {
    Lstm lstm;
    if (!lstm_of(op, &lstm)) return 0;
    uint64_t gates = GATE_COUNT - lstm.couples_gates;
    uint64_t per_cell = gates * (lstm.sequences.features + lstm.outputs);
    if (lstm.projects) per_cell += lstm.outputs;
    return per_cell * lstm.cells * lstm.sequences.batches * lstm.sequences.steps;
}

/* State that another operator shares must keep its type. */
static bool has_integer_form(const Operator *op) {
    Lstm lstm;
    return lstm_of(op, &lstm) && lstm_is_plain(op, &lstm) &&
           op->inputs.items[LSTM_HIDDEN_STATE]->consumer_count == 1 &&
           op->inputs.items[LSTM_CELL_STATE]->consumer_count == 1;
}

/* The runtimes take a power of two up to 2^-9, which reaches 64. Far inside that, tanh is flat. */
static float cell_scale(float clip) {
    float reach = 8;
    while (reach < 64 && !(clip > 0 && reach >= clip))
        reach *= 2;
    return reach / 32768;
}

/* LiteRT wants five, and reads the hidden state's scale from the last. */
static bool add_intermediates(Graph *graph, Operator *op) {
    enum { COUNT = GATE_COUNT + 1 };
    const Tensor *output = op->outputs.items[0];
    TRY(ALLOCATE(graph->model->arena, op->intermediates.items, COUNT));
    op->intermediates.count = COUNT;
    static const char *const names[COUNT] = {"input", "forget", "cell", "output", "hidden"};
    for (int i = 0; i < COUNT; i++) {
        Tensor like = {.name = output->name, .type = output->type, .shape = {1, {0}}};
        like.quantization = output->quantization;
        TRY(graph_derive_tensor(graph, &like, names[i], &op->intermediates.items[i]));
    }
    return true;
}

static bool lower_lstm(Graph *graph, Operator *op) {
    float input_scale = tensor_scale(op->inputs.items[0], 0), scale;
    Tensor **inputs = op->inputs.items;
    for (size_t gate = 0; gate < GATE_COUNT; gate++) {
        size_t weights = LSTM_INPUT_WEIGHTS + gate, bias = LSTM_BIASES + gate;
        TRY(weight_scale(inputs[weights], INT8_MAX, inputs[bias], input_scale, &scale));
        TRY(lower_constant(graph, op, weights, TARE_INT8, scale));
        TRY(lower_constant(graph, op, bias, TARE_INT32, input_scale * scale));
        weights = LSTM_RECURRENT_WEIGHTS + gate;
        TRY(weight_scale(inputs[weights], INT8_MAX, NULL, 1, &scale));
        TRY(lower_constant(graph, op, weights, TARE_INT8, scale));
    }
    TareAffine cell = {.scale = cell_scale(op->options.cell_clip)};
    TRY(lower_state(graph, op, LSTM_HIDDEN_STATE, TARE_INT8, tensor_affine(op->outputs.items[0])));
    TRY(lower_state(graph, op, LSTM_CELL_STATE, TARE_INT16, cell));
    /* TFLite Micro counts the inputs. */
    return graph_set_operator_input(graph, op, LSTM_SLOTS - 1, NULL) &&
           add_intermediates(graph, op);
}

static int refine_version(const Operator *op, int version) {
    const Tensor *weights = operator_input(op, LSTM_INPUT_WEIGHTS + GATE_FORGET);
    if (op->options.diagonal_recurrence) return MAX(version, 4);
    if (op->inputs.items[0]->type != TARE_FLOAT32 || !weights || weights->type != TARE_INT8)
        return version;
    return 2 + op->options.asymmetric_inputs + (op->code == OP_LSTM);
}

#define LSTM_FUNCTIONS                                                                             \
    .inputs = {1, LSTM_SLOTS}, .outputs = {1, 1}, .traits = TRAIT_STATEFUL,                        \
    .infer_shapes = infer_lstm, .prepare = prepare_lstm,                                           \
    .prepare_gradient = prepare_lstm_gradient, .count_macs = count_lstm_macs,                      \
    .versions = {1, 1, 5, refine_version}

static const OpDescriptor descriptors[] = {
    {OP_UNIDIRECTIONAL_SEQUENCE_LSTM, LSTM_FUNCTIONS,
     .quantization = {SCALES_FREE, .has_integer_form = has_integer_form,
                      .lower_operands = lower_lstm}},
    {OP_LSTM, LSTM_FUNCTIONS},
};
OP_FAMILY(lstm, descriptors);
