/* What the operators that only rearrange elements share. Most are a list of copies between views,
 * drawn up once. */
#ifndef OPS_LAYOUT_MOVEMENT_H
#define OPS_LAYOUT_MOVEMENT_H

#include "ops/descriptor.h"
#include "ops/layout/view.h"

/* The parts of a descriptor that these operators have in common. */
#define MOVES_DATA .traits = TRAIT_MOVES_DATA, .prepare_gradient = prepare_movement_gradient
#define SAME_SCALE .quantization = {.scales = SCALES_SAME, .has_int16 = true}
#define SAME_SCALE_IN_INT8 .quantization = {.scales = SCALES_SAME}

/* Stands for an input slot: one element that means 0, which for codes is the zero point. */
#define ZERO_SLOT SIZE_MAX

typedef struct Movement Movement;

/* Checks that the outputs have the type of `data`, whose elements fill whole bytes. */
bool require_movable(const Operator *op, const Tensor *data) MUST_CHECK;

/* Makes the step one that runs the copies added later. */
bool movement_begin(const Operator *op, const Tensor *data, const Preparation *preparation,
                    Step *step, Movement **movement) MUST_CHECK;

/* For copies that overwrite one another: keeps them on one thread, in the order of adding. */
void movement_keep_order(Movement *movement, Step *step);

bool movement_add(Movement *movement, size_t input, View from, size_t output, View to) MUST_CHECK;

/* The whole step of an operator that copies one view of input 0 into one of output 0. */
bool prepare_single_move(const Operator *op, View from, View to, const Preparation *preparation,
                         Step *step) MUST_CHECK;

/* Copies at once, for operators whose views depend on values that come at run time. */
void move_now(const void *input, View from, void *output, View to, size_t element_size);

/* The gradient of any operator with TRAIT_MOVES_DATA. */
bool prepare_movement_gradient(const Operator *op, const Preparation *preparation,
                               Step *step) MUST_CHECK;

static inline size_t element_size(const Tensor *tensor) {
    return type_bytes(tensor->type, 1);
}

#endif
