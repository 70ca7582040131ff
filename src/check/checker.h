/* What rules and target profiles are written with. */
#ifndef CHECK_CHECKER_H
#define CHECK_CHECKER_H

#include "check/check.h"
#include "ops/descriptor.h"

#define SLOT(slot) (1 << (slot))

/* rules.c has their names and remedies. */
typedef enum {
    RULE_SCALE,
    RULE_ZERO_POINT,
    RULE_MISSING_SCALE,
    RULE_AXIS,
    RULE_SYMMETRY,
    RULE_BIAS_TYPE,
    RULE_BIAS_SCALE,
    RULE_ACCUMULATOR,
    RULE_SAME_SCALE,
    RULE_FIXED_SCALE,
    RULE_MULTIPLIER,
    RULE_SOFTMAX_ROW,
    RULE_DIVISION,
    RULE_OPERANDS,
    RULE_STORAGE,
    RULE_OPERATOR,
    RULE_TYPE,
    RULE_VERSION,
    RULE_OLD_VERSION,
    RULE_HYBRID,
    RULE_FLOAT16,
    RULE_PER_CHANNEL_DENSE,
    RULE_SHAPE,
    RULE_LIMIT,
    RULE_COMPILED,
    RULE_FLOAT,
    RULE_FLOAT_BOUNDARY,
    RULE_REQUANTIZATION,
    RULE_DELEGATE,
    RULE_COUNT,
} Rule;

typedef struct Checker {
    Arena *arena;
    const Target *target;
    const Graph *graph;
    Findings findings;
    bool out_of_memory;
} Checker;

/* Adds a finding. Either of `op` and `tensor` may be NULL. */
void flag(Checker *checker, Rule rule, Effect effect, const Operator *op, const Tensor *tensor,
          const char *format, ...) PRINTF_LIKE(6);

/* Unless `holds`, flags that "the target needs ..." */
void require_limit(Checker *checker, const Operator *op, bool holds, const char *format, ...)
    PRINTF_LIKE(4);

/* Flags a ratio of scales, "WHAT / output scale", at which a kernel stops. */
void require_ratio_below(Checker *checker, const Operator *op, const char *what, double ratio,
                         double limit);

/* What happens to something that the target does not take. */
static inline Effect rejection(const Checker *checker) {
    return checker->target->host ? EFFECT_LEAVES_ACCELERATOR : EFFECT_REFUSED;
}

/* The groups of rules. */
void check_parameters(Checker *checker, const Tensor *tensor);
bool check_support(Checker *checker, const Operator *op); /* whether the target has it at all */
void check_scales(Checker *checker, const Operator *op);
void check_layer_arithmetic(Checker *checker, const Operator *op);
bool check_flow(Checker *checker) MUST_CHECK;

/* These are safe on any operator. A missing operand is a float32 scalar, and a missing size 0. */
const Tensor *operand(const Operator *op, size_t slot);
const Tensor *result(const Operator *op);
int32_t dimension(const Tensor *tensor, int axis);
int32_t largest_stride(const Operator *op);

/* The type that the operator works on. */
TareType data_type(const Operator *op);

/* NULL for an operator without weights and a bias. */
const FilterRule *filter_of(const Operator *op);

/* Codes with one positive, finite scale. */
bool is_affine(const Tensor *tensor);

/* Whether both are affine, with equal types, scales and zero points. */
bool same_affine(const Tensor *a, const Tensor *b);

/* Whether the first output, and the first two inputs if there are two, are affine. */
bool all_affine(const Operator *op);

/* An affine input's scale over the affine output's. */
double scale_ratio(const Operator *op, size_t slot);

typedef struct {
    size_t count; /* 0 unless the input is a short list of constant integers */
    int32_t values[MAX_RANK];
} IndexValues;
IndexValues index_values(const Operator *op, size_t slot);

/* A bit for each axis of input 0 that input 1 lists. */
unsigned reduced_axes(const Operator *op);

/* Over an integer layer's channels; 0 for any other operator. */
double largest_multiplier(const Operator *op);

/* The same for the sum of absolute weights, but 0 if it cannot exceed `limit`. */
int64_t largest_weight_sum(const Operator *op, int64_t limit);

#endif
