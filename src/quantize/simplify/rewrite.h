/* Replacing one operator with a few others. */
#ifndef QUANTIZE_SIMPLIFY_REWRITE_H
#define QUANTIZE_SIMPLIFY_REWRITE_H

#include "graph/edit.h"
#include "ops/layout/slice.h"
#include "quantize/simplify/simplify.h"

typedef struct {
    const SimplifyOptions *options;
    Graph *graph;
    Operator *op;
    Tensor *input, *output; /* the operator's first */
    size_t added;
    bool failed, changed;
} Rewrite;

/* Returns the tensor that takes the place of the operator's output: the last one added, or the
 * operator's input if the output is not the graph's. NULL leaves the operator be. */
typedef Tensor *RewriteFunction(Rewrite *rewrite);

enum { MAX_NEEDED = 3 };

typedef struct {
    RewriteFunction *apply; /* NULL ends a list */
    OpCode code;
    const char *custom_name;
    TareType type; /* of the output */
    bool always;   /* else only where the target has no integer form of the operator */
    size_t needed_count;
    OpCode needed[MAX_NEEDED]; /* what the target must have instead */
} RewriteRule;

#define NEEDS(...)                                                                                 \
    .needed = {__VA_ARGS__}, .needed_count = sizeof((OpCode[]){__VA_ARGS__}) / sizeof(OpCode)

extern const RewriteRule idiom_rules[], arithmetic_rules[], movement_rules[], axis_rules[],
    layer_rules[], shortcut_rules[];

/* Whether a rule makes up for this kind of operator, if its operands are suitable. */
bool has_rewrite(const SimplifyOptions *options, const Operator *op);

/* These add to the graph, before the operator. A failure sets `failed` and gives NULL, after which
 * they do nothing, so that calls can be nested without checks. */
Tensor *add_step(Rewrite *rewrite, OpCode code, TensorList inputs, Options options);
Tensor *add_unary(Rewrite *rewrite, OpCode code, Tensor *input);
Tensor *add_binary(Rewrite *rewrite, OpCode code, Tensor *left, Tensor *right);
Tensor *add_values(Rewrite *rewrite, TareType type, Shape shape, const void *values);
Tensor *add_real(Rewrite *rewrite, float value);
Tensor *add_integers(Rewrite *rewrite, const int32_t *values, int count);
Tensor *add_join(Rewrite *rewrite, Tensor **pieces, size_t count, int axis);

/* With `drops`, the range has one place, and its axis goes. */
Tensor *add_slice(Rewrite *rewrite, Tensor *input, AxisRange range, bool drops);

/* A size of -1 is dynamic. */
Tensor *add_reshape_to(Rewrite *rewrite, Tensor *input, Shape shape);

/* To the output's shape, which is not empty and has at most one dynamic size. */
Tensor *add_reshape(Rewrite *rewrite, Tensor *input);

/* The inputs that one concatenation may have on the target. */
size_t most_joined(const Rewrite *rewrite);

/* Whether the target has an integer form of this kind of float operator. */
bool rewrite_has(const Rewrite *rewrite, OpCode code);

/* The value of a constant with one value throughout, by which `other` becomes `result` without a
 * change of shape; else NaN. */
float uniform_value(const Tensor *constant, const Tensor *other, const Tensor *result);

static inline const Operator *made_by(const Tensor *tensor, OpCode code) {
    return tensor->producer && tensor->producer->code == code ? tensor->producer : NULL;
}

/* Whether the input and the output are neither empty nor dynamic. */
static inline bool has_fixed_sizes(const Rewrite *rewrite) {
    return !rewrite->input->dynamic_axes && !rewrite->output->dynamic_axes &&
           tensor_elements(rewrite->input) && tensor_elements(rewrite->output);
}

/* Counts a negative axis, which has been checked, from the end. */
static inline int axis_of(int64_t axis, const Tensor *tensor) {
    return (int)(axis < 0 ? axis + tensor->shape.rank : axis);
}

/* Zeroed memory that lasts as long as the model; NULL on a failure, which it notes. */
void *rewrite_allocate(Rewrite *rewrite, size_t count, size_t size);

/* Makes `result`, which a step has just made, the operator's output in that slot. */
void rewrite_deliver(Rewrite *rewrite, size_t slot, Tensor *result);

#endif
