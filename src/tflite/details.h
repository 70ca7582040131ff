/* What `file_details` points to: the parts of a file that pass from the reader to the writer. */
#ifndef TFLITE_DETAILS_H
#define TFLITE_DETAILS_H

#include "tflite/schema.h"
#include "tflite/tflite.h"

typedef struct TensorDetails {
    const Record *record;
    Tensor as_read;
    TensorQuirks quirks;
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

/* Fills the members of `options` that the operator's own table has. */
void read_options(const Record *op, OpCode code, Options *options);

/* Fills both unions of an operator's record. */
bool write_options(Arena *arena, const Operator *op, Value *values) MUST_CHECK;

#endif
