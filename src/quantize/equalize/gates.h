/* Gates are x * g(x): hard-swish and SiLU. A gain on x changes g(x), so to equalize through one, it
 * is split: a MUL takes the gain off the copy of x that feeds g. */
#ifndef QUANTIZE_EQUALIZE_GATES_H
#define QUANTIZE_EQUALIZE_GATES_H

#include "quantize/draft.h"

typedef struct {
    Tensor *input, *output;
    Operator *logistic; /* NULL for hard-swish */
} Gate;

/* Whether an integer gate alone reads the tensor, and a layer with weights of its own makes it. */
bool gate_behind(const Draft *draft, Tensor *input, Gate *gate);

/* Lowers the gains a little, to ones whose inverses an 8-bit constant holds exactly. */
void snap_gate_gains(float *gains, size_t channels);

/* The input of a split gate has this times the gains of its output. */
float gate_input_factor(const Gate *gate);

/* Splits a gate whose input has its gains in the draft already. */
bool split_gate(Draft *draft, const Gate *gate) MUST_CHECK;

/* Writes each int16 HARD_SWISH, which runtimes lack, as operators that they have. */
bool expand_wide_hard_swishes(Draft *draft) MUST_CHECK;

#endif
