/* What the kernels that take CodeArithmetic share. */
#ifndef KERNELS_VECTOR_CODE_LOOPS_H
#define KERNELS_VECTOR_CODE_LOOPS_H

#include "kernels/vector/map_loops.h"

/* A CodeOutput, taken apart outside a loop. */
typedef struct {
    Multipliers multiplier;
    Ints zero_point, low, high;
} Finish;

ALWAYS_INLINE Finish finish_of(const CodeOutput *output) {
    return (Finish){multipliers_splat(output->multiplier, output->single_rounding),
                    ints_splat(output->zero_point), ints_splat(output->low),
                    ints_splat(output->high)};
}

ALWAYS_INLINE Ints place(Ints scaled, const Finish *finish) {
    return ints_clamp(ints_add_wrapping(scaled, finish->zero_point), finish->low, finish->high);
}

ALWAYS_INLINE Ints finished(Ints value, const Finish *finish) {
    return place(ints_multiply(value, &finish->multiplier), finish);
}

/* Local copies, which no store of bytes can be thought to change. */
#define CODE_OPERANDS(arity)                                                                       \
    const CodeArithmetic arithmetic = *(const CodeArithmetic *)settings;                           \
    const void *const from[] = {inputs[0], inputs[(arity)-1]};                                     \
    MAY_BE_UNUSED const Finish finish = finish_of(&arithmetic.output)

#define CODES(slot) ints_load_typed(from[slot], at, arithmetic.inputs[slot].type)
#define CENTRED(slot)                                                                              \
    ints_subtract_wrapping(CODES(slot), ints_splat(arithmetic.inputs[slot].zero_point))
#define STORE_CODES(value) STORE_INTS(output, arithmetic.output.type, count, value)

#endif
