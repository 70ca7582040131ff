/* What `file_details` points to: the parts of a file that pass from the reader to the writer. An
 * operator's is its Record, with the code that it had. */
#ifndef TFLITE_DETAILS_H
#define TFLITE_DETAILS_H

#include "graph/graph.h"
#include "tflite/schema.h"

typedef struct TensorDetails {
    const Record *record;
    Tensor as_read;
    /* The constants that hold its blockwise scales and zero points; or NULL. */
    const struct TensorDetails *block_tensors[BLOCK_TENSOR_COUNT];
} TensorDetails;

typedef struct {
    const Record *record;
    OpCode code;
} OperatorDetails;

typedef struct {
    const Record *record;
    Bytes file;
} ModelDetails;

#endif
