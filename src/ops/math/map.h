/* Runs an element-wise kernel over operands that broadcast.
 *
 * Kernels see only flat arrays: an operand that repeats is spread over a small tile, which is kept
 * for as long as it stays the same. */
#ifndef OPS_MATH_MAP_H
#define OPS_MATH_MAP_H

#include "kernels/wide/map.h"
#include "ops/step.h"

/* Less work than this, in elements, is not worth a thread. */
enum { PART_ELEMENTS = 32768 };

typedef struct {
    Shape shape;
    size_t element_size;
    size_t slot;      /* in the call */
    const void *data; /* padded like any buffer, and read in place of the slot; or NULL */
} MapInput;

/* Fails on values that have no result. It sees what the kernel is about to see. */
typedef bool MapCheck(const void *settings, const void *const *inputs, size_t count);

typedef struct {
    MapKernel *kernel;
    MapCheck *check; /* or NULL */
    const void *settings;
    MapInput inputs[MAX_MAP_INPUTS];
    size_t input_count;
    Shape shape;
    size_t element_size;
} Map;

/* Sets the kernel, and its settings to a copy of `value`. False on failure. */
#define MAP_WITH(map, function, value, arena)                                                      \
    ((map)->kernel = (function),                                                                   \
     ((map)->settings = arena_copy(arena, &(value), 1, sizeof(value))) != NULL)

MapInput map_input(const Tensor *tensor, size_t slot);

/* The step writes its call's first output. */
bool map_prepare(const Map *map, Arena *arena, Step *step) MUST_CHECK;

/* Fills in the map's operands from the operator's first `input_count` inputs and its output. */
bool map_operator(const Operator *op, size_t input_count, Map map, Arena *arena,
                  Step *step) MUST_CHECK;

/* Runs every part of a step that is a piece of another. */
bool run_whole(const Step *step, void *const *inputs, void *output, void *scratch) MUST_CHECK;

/* A step for an operator with no elements to write. */
bool prepare_nothing(Step *step);

/* Fills `count` elements with copies of the first `filled`. */
void repeat_elements(void *elements, size_t size, size_t filled, size_t count);

#endif
