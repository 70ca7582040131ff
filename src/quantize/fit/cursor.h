/* A batch of samples that moves through a graph together, a span of operators at a time. */
#ifndef QUANTIZE_FIT_CURSOR_H
#define QUANTIZE_FIT_CURSOR_H

#include "quantize/subject.h"

typedef struct Cursor Cursor;

/* Stands before the first operator, with room for the inputs. The graph is settled. */
bool cursor_create(Arena *arena, const Subject *subject, const Graph *graph, size_t samples,
                   Cursor **cursor) MUST_CHECK;

/* Runs every operator before that position which has not run yet. */
bool cursor_advance(Cursor *cursor, size_t position) MUST_CHECK;

/* After the constants of an operator that has not run yet were replaced. */
bool cursor_refresh(Cursor *cursor, const Operator *op) MUST_CHECK;

/* One sample's values of a tensor that is made already and still to be read. */
void *cursor_values(const Cursor *cursor, const Tensor *tensor, size_t sample);

/* The elements from one sample's values to the next one's, whatever their type. */
size_t cursor_stride(const Tensor *tensor);

/* The most bytes that one sample holds between two operators. */
bool cursor_sample_size(const Graph *graph, size_t *size) MUST_CHECK;

#endif
