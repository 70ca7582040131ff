/* The integer LSTM, exactly as TFLite Micro computes it. Gates take Q3.12 and give Q0.15. */
#include <math.h>
#include <string.h>

#include "kernels/wide/codes.h"
#include "ops/operands.h"
#include "ops/sequence/lstm.h"

static const float GATE_INPUT_SCALE = 0x1p-12F;
static const double GATE_OUTPUT_SCALE = 0x1p-15;

typedef struct {
    Lstm lstm;
    const RecurrentKernels *kernels;
    const CodeKernels *functions;
    CodeProjection from_input, from_hidden;
    Gating forgetting, admitting, emitting;
    SigmoidInput cell_to_tanh;
    int16_t lowest_cell, highest_cell;
    size_t code_size;
} CodeLstm;

static void advance(const CodeLstm *layer, const void *input, int16_t *gates, int16_t *cell,
                    void *hidden) {
    static const SigmoidInput from_gate = {.multiplier = 3};
    size_t cells = layer->lstm.cells;
    memset(gates, 0, GATE_COUNT * cells * sizeof *gates);
    code_projection_run(&layer->from_input, input, gates);
    code_projection_run(&layer->from_hidden, hidden, gates);
    for (size_t gate = 0; gate < GATE_COUNT; gate++) {
        int16_t *own = gates + gate * cells;
        (gate == GATE_CELL ? layer->functions->tanh_16 : layer->functions->logistic_16)(
            &from_gate, (const void *[]){own}, own, cells);
    }
    int16_t *spare = gates + GATE_CELL * cells;
    layer->kernels->gate(&layer->forgetting, gates + GATE_FORGET * cells, cell, cell, cells);
    layer->kernels->gate(&layer->admitting, gates + GATE_INPUT * cells, spare, spare, cells);
    layer->kernels->add(spare, layer->lowest_cell, layer->highest_cell, cell, cells);
    layer->functions->tanh_16(&layer->cell_to_tanh, (const void *[]){cell}, spare, cells);
    layer->kernels->gate(&layer->emitting, gates + GATE_OUTPUT * cells, spare, hidden, cells);
}

static bool run_code_lstm(const void *parameters, const Call *call) {
    const CodeLstm *layer = parameters;
    const Sequences *sequences = &layer->lstm.sequences;
    size_t input_size = sequences->features * layer->code_size;
    size_t cells = layer->lstm.cells, hidden_size = cells * layer->code_size;
    for (size_t batch = 0; batch < sequences->batches; batch++) {
        int16_t *cell = (int16_t *)call->inputs[LSTM_CELL_STATE] + batch * cells;
        char *hidden = (char *)call->inputs[LSTM_HIDDEN_STATE] + batch * hidden_size;
        for (size_t step = 0; step < sequences->steps; step++) {
            size_t row = sequence_row(sequences, batch, step);
            advance(layer, (char *)call->inputs[0] + row * input_size, call->scratch, cell, hidden);
            memcpy((char *)call->outputs[0] + row * hidden_size, hidden, hidden_size);
        }
    }
    return true;
}

static bool prepare_gates(const Stack *stack, const Tensor *input, const Preparation *preparation,
                          CodeProjection *projection) {
    double multipliers[GATE_COUNT];
    for (size_t gate = 0; gate < GATE_COUNT; gate++) {
        TRY(require_quantized(stack->weights[gate]));
        float product = tensor_scale(input, 0) * tensor_scale(stack->weights[gate], 0);
        multipliers[gate] = (double)product / GATE_INPUT_SCALE;
    }
    return code_projection_prepare(stack, input, multipliers, preparation, projection);
}

static bool prepare_cell(CodeLstm *layer, const Tensor *hidden, float scale, float clip,
                         bool single_rounding) {
    int shift = 12 + (int)lroundf(log2f(scale));
    REQUIRE(shift >= -16 && shift <= 12, "its cell state has the impossible scale %g", scale);
    layer->cell_to_tanh = shift < 0 ? (SigmoidInput){3, -shift} : (SigmoidInput){3 << shift, 0};
    layer->highest_cell = (int16_t)(clip > 0 ? fmin((double)clip / scale, INT16_MAX) : INT16_MAX);
    layer->lowest_cell = (int16_t)(clip > 0 ? -layer->highest_cell : INT16_MIN);
    layer->forgetting = (Gating){tare_multiplier(GATE_OUTPUT_SCALE), .type = TARE_CODES_INT16,
                                 .single_rounding = single_rounding};
    layer->admitting = layer->emitting = layer->forgetting;
    layer->emitting.type = type_codes(hidden->type);
    layer->emitting.zero_point = tensor_affine(hidden).zero_point;
    double product = GATE_OUTPUT_SCALE * GATE_OUTPUT_SCALE;
    return checked_multiplier(product / scale, &layer->admitting.multiplier) &&
           checked_multiplier(product / tensor_scale(hidden, 0), &layer->emitting.multiplier);
}

bool prepare_code_lstm(const Operator *op, const Preparation *preparation, Step *step) {
    const Tensor *input = op->inputs.items[0], *hidden = op->inputs.items[LSTM_HIDDEN_STATE];
    const Tensor *cell = op->inputs.items[LSTM_CELL_STATE];
    CodeLstm *layer;
    TRY(ALLOCATE(preparation->arena, layer, 1) && lstm_of(op, &layer->lstm));
    REQUIRE_SUPPORT(op->code == OP_UNIDIRECTIONAL_SEQUENCE_LSTM && lstm_is_plain(op, &layer->lstm),
                    "in integers, tare runs only the sequence LSTM with four plain gates and tanh");
    TRY(require_type_in(input, TYPE_BIT(TARE_INT8) | TYPE_BIT(TARE_INT16)));
    TRY(require_type(hidden, input->type) && require_type(op->outputs.items[0], input->type));
    TRY(require_type(cell, TARE_INT16));
    TRY(require_quantized(input) && require_quantized(hidden) && require_quantized(cell));
    TRY(prepare_gates(&layer->lstm.from_input, input, preparation, &layer->from_input));
    TRY(prepare_gates(&layer->lstm.from_hidden, hidden, preparation, &layer->from_hidden));
    layer->kernels = WIDE_KERNELS(recurrent_kernels, preparation->backend);
    layer->functions = WIDE_KERNELS(code_kernels, preparation->backend);
    layer->code_size = type_bytes(input->type, 1);
    *step = (Step){.run = run_code_lstm,
                   .parameters = layer,
                   .parts = 1,
                   .scratch_size = GATE_COUNT * layer->lstm.cells * sizeof(int16_t),
                   .packs_constants = !input->data};
    return prepare_cell(layer, hidden, tensor_scale(cell, 0), op->options.cell_clip,
                        preparation->single_rounding);
}
