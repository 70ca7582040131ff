/* The operands of an LSTM, with every shape checked. */
#ifndef OPS_SEQUENCE_LSTM_H
#define OPS_SEQUENCE_LSTM_H

#include "ops/sequence/projection.h"
#include "ops/sequence/recurrence.h"

enum { GATE_INPUT, GATE_FORGET, GATE_CELL, GATE_OUTPUT, GATE_COUNT };

/* Where each group of operands starts. */
enum {
    LSTM_INPUT_WEIGHTS = 1,
    LSTM_RECURRENT_WEIGHTS = 5,
    LSTM_PEEPHOLES = 9, /* the cell gate has none */
    LSTM_BIASES = 12,
    LSTM_PROJECTION = 16,
    LSTM_HIDDEN_STATE = 18,
    LSTM_CELL_STATE = 19,
    LSTM_NORM_GAINS = 20,
    LSTM_SLOTS = 24,
};

typedef struct {
    Sequences sequences;
    size_t cells, outputs;
    Stack from_input, from_hidden; /* the first has the biases */
    Stack peepholes, norm_gains;   /* diagonals */
    Stack projection;
    bool couples_gates; /* the input gate is 1 minus the forget gate */
    bool has_peepholes, normalizes, projects;
} Lstm;

bool lstm_of(const Operator *op, Lstm *lstm) MUST_CHECK;

/* Whether it has none of the variations that TFLite Micro lacks. */
bool lstm_is_plain(const Operator *op, const Lstm *lstm);

bool prepare_real_lstm(const Operator *op, const Preparation *preparation, Step *step) MUST_CHECK;
bool prepare_lstm_gradient(const Operator *op, const Preparation *preparation,
                           Step *step) MUST_CHECK;
bool prepare_code_lstm(const Operator *op, const Preparation *preparation, Step *step) MUST_CHECK;

#endif
