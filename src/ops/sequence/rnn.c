/* The plain recurrent layer: state = activation(W * input + R * state + bias). */
#include <string.h>

#include "ops/operands.h"
#include "ops/sequence/projection.h"
#include "ops/sequence/recurrence.h"

enum { WEIGHTS = 1, RECURRENT_WEIGHTS, BIAS, STATE, SLOTS };

typedef struct {
    Sequences sequences;
    size_t units;
    Stack input_stack, state_stack;
    RealProjection from_input, from_state;
    Squash squash;
    size_t memory_offset;
} Rnn;

static bool describe(const Operator *op, Rnn *rnn) {
    Tensor *const *inputs = op->inputs.items;
    TRY(sequences_of(op, &rnn->sequences) && require_rank(inputs[WEIGHTS], 2));
    size_t units = rnn->units = (size_t)inputs[WEIGHTS]->shape.dims[0];
    rnn->input_stack =
        (Stack){1, units, rnn->sequences.features, {inputs[WEIGHTS]}, {inputs[BIAS]}};
    rnn->state_stack = (Stack){1, units, units, {inputs[RECURRENT_WEIGHTS]}};
    return require_stack(&rnn->input_stack, false) && require_stack(&rnn->state_stack, false) &&
           require_state(inputs[STATE], &rnn->sequences, units);
}

static bool infer_rnn(Operator *op) {
    Rnn rnn;
    TRY(describe(op, &rnn));
    set_sequence_output(op, rnn.units);
    return true;
}

static bool run_rnn(const void *parameters, const Call *call) {
    const Rnn *rnn = parameters;
    float *echo = (float *)((char *)call->scratch + rnn->memory_offset);
    real_projection_run(&rnn->from_input, call->inputs[0], call->outputs[0], call->scratch);
    for (size_t batch = 0; batch < rnn->sequences.batches; batch++) {
        float *state = (float *)call->inputs[STATE] + batch * rnn->units;
        for (size_t step = 0; step < rnn->sequences.steps; step++) {
            size_t row = sequence_row(&rnn->sequences, batch, step);
            float *output = (float *)call->outputs[0] + row * rnn->units;
            real_projection_run(&rnn->from_state, state, echo, call->scratch);
            for (size_t i = 0; i < rnn->units; i++)
                echo[i] += output[i];
            squash_apply(&rnn->squash, echo, state, rnn->units);
            memcpy(output, state, rnn->units * sizeof *state);
        }
    }
    return true;
}

static bool prepare_rnn(const Operator *op, const Preparation *preparation, Step *step) {
    Rnn *rnn;
    TRY(ALLOCATE(preparation->arena, rnn, 1) && describe(op, rnn));
    TRY(require_reals(op, STATE));
    TRY(squash_of(op->options.activation, preparation->backend, &rnn->squash));
    *step = (Step){.run = run_rnn, .parameters = rnn, .parts = 1};
    step->packs_constants = !op->inputs.items[0]->data;
    TRY(real_projection_prepare(&rnn->input_stack, rnn->sequences.batches * rnn->sequences.steps,
                                false, preparation, step, &rnn->from_input));
    TRY(real_projection_prepare(&rnn->state_stack, 1, false, preparation, step, &rnn->from_state));
    rnn->memory_offset = step->scratch_size;
    step->scratch_size += rnn->units * sizeof(float);
    return true;
}

static uint64_t count_rnn_macs(const Operator *op) {
    Rnn rnn;
    if (!describe(op, &rnn)) return 0;
    return (uint64_t)tensor_elements(op->outputs.items[0]) * (rnn.sequences.features + rnn.units);
}

static int refine_version(const Operator *op, int version) {
    bool is_hybrid = op->inputs.items[WEIGHTS]->type == TARE_INT8;
    return is_hybrid ? 2 + op->options.asymmetric_inputs : version;
}

#define RNN_FUNCTIONS                                                                              \
    .inputs = {SLOTS, SLOTS}, .outputs = {1, 1}, .traits = TRAIT_STATEFUL,                         \
    .infer_shapes = infer_rnn, .prepare = prepare_rnn, .count_macs = count_rnn_macs,               \
    .versions = {.refine = refine_version}

static const OpDescriptor descriptors[] = {
    {OP_RNN, RNN_FUNCTIONS},
    {OP_UNIDIRECTIONAL_SEQUENCE_RNN, RNN_FUNCTIONS},
};
OP_FAMILY(rnn, descriptors);
