/* The constant weights of a recurrent layer, packed to multiply vectors. Several matrices of one
 * shape, such as those of an LSTM's gates, are stacked into one. */
#ifndef OPS_SEQUENCE_PROJECTION_H
#define OPS_SEQUENCE_PROJECTION_H

#include "kernels/wide/recurrent.h"
#include "ops/matrix/filter.h"

enum { MAX_BLOCKS = 4 };

typedef struct {
    size_t blocks, outputs, inputs;
    /* [outputs, inputs], or a diagonal [outputs]; and [outputs]. NULL stands for zeros. */
    const Tensor *weights[MAX_BLOCKS], *biases[MAX_BLOCKS];
} Stack;

/* Checks that the stack's tensors are constants of those shapes. */
bool require_stack(const Stack *stack, bool is_diagonal) MUST_CHECK;

typedef struct {
    Method method;
    const float *packed;
} RealProjection;

/* Multiplies `rows` vectors at once, by the stack and with its biases, or else by its transpose.
 * Raises the step's scratch size to what it needs. */
bool real_projection_prepare(const Stack *stack, size_t rows, bool transposes,
                             const Preparation *preparation, Step *step,
                             RealProjection *projection) MUST_CHECK;
void real_projection_run(const RealProjection *projection, const float *input, float *output,
                         void *scratch);

typedef struct {
    const RecurrentKernels *kernels;
    GateWeights weights;
    const int64_t *wide_biases; /* for an input of int16; else NULL */
} CodeProjection;

/* `multipliers` has one for each block. */
bool code_projection_prepare(const Stack *stack, const Tensor *input, const double *multipliers,
                             const Preparation *preparation, CodeProjection *projection) MUST_CHECK;

/* Adds the rescaled products to `sums`, saturating. */
void code_projection_run(const CodeProjection *projection, const void *input, int16_t *sums);

/* Fails on a ratio of scales that the kernels cannot apply. */
bool checked_multiplier(double ratio, TareMultiplier *multiplier) MUST_CHECK;

#endif
