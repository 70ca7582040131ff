#ifndef REPORT_INSPECT_H
#define REPORT_INSPECT_H

#include "check/target.h"
#include "report/report.h"
#include "tflite/tflite.h"

typedef struct {
    const Tensor *tensor;
    const char *port_name; /* what users call an input or output; else NULL */
    bool has_range;
    float range[2]; /* of a constant's values, or of what an activation's codes stand for */
} TensorRow;

typedef struct {
    const Operator *op;
    bool is_counted; /* whether its multiply-accumulates are known */
    uint64_t macs;
} OperatorRow;

typedef struct {
    const Graph *graph;
    TensorRow *inputs, *outputs; /* as many as the graph has */
    OperatorRow *operators;      /* likewise */
    TensorRow *tensors;          /* those that were asked for */
    size_t tensor_count;
} GraphRows;

typedef struct {
    const Model *model;
    size_t file_size;
    uint64_t constant_count; /* of values */
    uint64_t macs;
    size_t uncounted_operators;
    int needed_release;
    const Target *compiled_for; /* or NULL */
    Normalization normalization;
    Zip appended;
    bool is_selection; /* of tensors */
    GraphRows *graphs;
} Inspection;

void write_inspection(Text *out, const void *result);
json_t *inspection_json(const void *result);

#endif
