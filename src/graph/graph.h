/* A model in memory. Tensors and operators keep their addresses through every edit. */
#ifndef GRAPH_GRAPH_H
#define GRAPH_GRAPH_H

#include "graph/opcode.h"
#include "graph/options.h"
#include "graph/tensor.h"

typedef struct {
    Tensor **items;
    size_t count;
} TensorList;

struct Operator {
    size_t position; /* in its graph's order of execution */
    OpCode code;
    const char *custom_name; /* for OP_CUSTOM */
    int version;
    TensorList inputs; /* an omitted optional input is NULL */
    TensorList outputs;
    TensorList intermediates;
    Options options;
    const void *file_details; /* what only the file format needs; NULL for a new operator */
};

typedef struct Model Model;

typedef struct {
    Model *model;
    size_t index; /* in its model; 0 is the main graph */
    const char *name;
    Tensor **tensors;
    size_t tensor_count;
    Operator **operators;
    size_t operator_count;
    TensorList inputs, outputs;
} Graph;

typedef struct {
    const char *name;
    Tensor *tensor;
} Port;

typedef struct {
    const char *key;
    Graph *graph;
    Port *inputs, *outputs;
    size_t input_count, output_count;
} Signature;

typedef struct {
    const char *name;
    Bytes content;
} Metadata;

/* Every array of a model or graph grows through APPEND in the model's arena. */
struct Model {
    Arena *arena;
    const char *description;
    Graph **graphs;
    size_t graph_count;
    Signature *signatures;
    size_t signature_count;
    Metadata *metadata;
    size_t metadata_count;
    const void *file_details; /* what only the file format needs, such as appended label files */
};

/* A copy that can be edited alone, with the same indices and positions. It shares names and
 * constant data with the source, which must outlive it. */
bool model_clone(Arena *arena, const Model *source, Model **clone) MUST_CHECK;

/* NULL when the input is omitted or past the end. */
Tensor *operator_input(const Operator *op, size_t slot);

/* The builtin's or the custom operator's name. */
const char *operator_name(const Operator *op);

/* How many of options.subgraphs the operator uses. */
size_t operator_subgraph_count(const Operator *op);

/* Puts the operator's position, name and first output before the last error. Always false. */
bool fail_in_operator(const Operator *op);

bool tensor_list_has(TensorList list, const Tensor *tensor);

bool graph_holds(const Graph *graph, const Operator *op);

/* The operator that alone reads a tensor which is no output of the graph; else NULL. */
Operator *graph_sole_consumer(const Graph *graph, const Tensor *tensor);

/* Of all the tensors that are not constants. */
size_t graph_activation_bytes(const Graph *graph);

/* What users call an input or output: its signature name, else its tensor's name. */
const char *graph_input_name(const Graph *graph, size_t input);
const char *graph_output_name(const Graph *graph, size_t output);

#endif
