/* The values on which a model is judged: its real outputs, but taken before any operator that sorts
 * or picks by value, since a healthy model's detections change places. Constants are passed over.
 * A joined output is followed by each of its parts. */
#ifndef ANALYSIS_OUTPUTS_H
#define ANALYSIS_OUTPUTS_H

#include "graph/graph.h"

typedef struct {
    size_t first, count;
} Run;

/* What the graph tells about the meaning of some values. */
typedef enum {
    ORIGIN_OTHER,
    ORIGIN_SOFTMAX,
    ORIGIN_LINEAR,   /* a layer without an activation, so perhaps class scores */
    ORIGIN_DETECTOR, /* the same, and named as scores or found beside boxes */
} Origin;

/* A whole tensor, or one part of it. */
typedef struct {
    const char *name;  /* the output's, or else the tensor's; a part adds its place: "y[...,0:4]" */
    size_t tensor;     /* in Outputs.tensors */
    size_t part_count; /* how many of the following entries are its parts */
    bool is_part;
    const Tensor *source; /* of a part: what was joined */
    const Run *runs;      /* its elements, ascending */
    size_t run_count;
    size_t elements;
    size_t classes; /* the length of the rows among which one might be chosen; 0 for a part */
    Origin origin;
} Judged;

typedef struct {
    TensorList tensors; /* distinct; these are the seeds of a backward pass */
    const bool *kept;   /* the same by tensor index, for PlanOptions */
    size_t *wholes;     /* by tensor: its entry in `judged` */
    Judged *judged;
    size_t count;
} Outputs;

/* The graph must be settled. There may be nothing to judge. */
bool outputs_find(Arena *arena, const Graph *graph, Outputs *outputs) MUST_CHECK;

/* Whether its elements stand for real numbers: floats, or quantized codes. */
bool tensor_is_real(const Tensor *tensor);

/* Whether the operator's output is its first input's values in the same order. */
bool operator_keeps_values(const Operator *op);

#endif
