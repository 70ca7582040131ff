/* The parts of tflite_read. */
#ifndef TFLITE_READER_H
#define TFLITE_READER_H

#include "tflite/details.h"

typedef struct {
    Bytes bytes;
    const uint8_t *aligned; /* the same bytes, once a tensor has needed them aligned */
    size_t first_alike;     /* the first buffer with the very same bytes of the file */
} Buffer;

typedef struct {
    Model *model;
    Bytes file;
    const Record *root;
    Buffer *buffers;
    size_t buffer_count;
    size_t payload_left; /* distinct payloads cannot add up to more than the file */
} ModelReader;

static inline const char *text_or_empty(const Value *value) {
    return value->text ? value->text : "";
}

/* Bytes that lie in a table, or at an offset from the start of the file. */
bool locate_payload(const ModelReader *reader, const Value *inside, const Value *offset,
                    const Value *size, Bytes *payload) MUST_CHECK;
bool count_payload(ModelReader *reader, size_t size) MUST_CHECK;

bool read_buffers(ModelReader *reader) MUST_CHECK;
bool find_buffer(const ModelReader *reader, int64_t index, Buffer **buffer) MUST_CHECK;
bool find_tensor(const Graph *graph, int64_t index, Tensor **tensor) MUST_CHECK;

bool read_tensors(ModelReader *reader, const Value *tensors, Graph *graph) MUST_CHECK;

#endif
