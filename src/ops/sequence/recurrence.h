/* What the recurrent layers share. */
#ifndef OPS_SEQUENCE_RECURRENCE_H
#define OPS_SEQUENCE_RECURRENCE_H

#include "kernels/wide/unary.h"
#include "ops/descriptor.h"

/* An input of [batches, steps, features] or its time-major form, or of [batches, features]. */
typedef struct {
    size_t batches, steps, features;
    bool time_major;
} Sequences;

bool sequences_of(const Operator *op, Sequences *sequences) MUST_CHECK;

/* Which of the input's or the output's vectors belongs to one step of one sequence. */
static inline size_t sequence_row(const Sequences *sequences, size_t batch, size_t step) {
    return sequences->time_major ? step * sequences->batches + batch
                                 : batch * sequences->steps + step;
}

/* Gives the output the input's shape, with vectors of another length. */
void set_sequence_output(Operator *op, size_t features);

/* A variable tensor with one vector for each sequence. */
bool require_state(const Tensor *state, const Sequences *sequences, size_t length) MUST_CHECK;

/* The input, the output and the state in this slot are float32. */
bool require_reals(const Operator *op, size_t state_slot) MUST_CHECK;

/* A clamp, tanh or the logistic function. */
typedef struct {
    const UnaryKernel *kernel;
    RealSettings settings;
    bool is_tanh;
} Squash;

bool squash_of(Activation activation, const Backend *backend, Squash *squash) MUST_CHECK;
void squash_apply(const Squash *squash, const float *input, float *output, size_t count);

/* Replaces the float constant in a slot with codes of this scale. An absent one stays absent. */
bool lower_constant(Graph *graph, Operator *op, size_t slot, TareType type, float scale) MUST_CHECK;

/* Replaces the variable tensor in a slot with one of codes. */
bool lower_state(Graph *graph, Operator *op, size_t slot, TareType type,
                 TareAffine affine) MUST_CHECK;

/* The largest magnitude of a float constant, which must be finite. */
bool constant_peak(const Tensor *constant, float *peak) MUST_CHECK;

/* The scale of symmetric weights with codes up to `highest`, raised if the bias, which may be NULL,
 * would not fit 32 bits at the product of this and the input's scale. */
bool weight_scale(const Tensor *weights, int32_t highest, const Tensor *bias, float input_scale,
                  float *scale) MUST_CHECK;

#endif
