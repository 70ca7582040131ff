/* Integers that stand for themselves, such as sizes, indices and masks. Whatever their width, they
 * are worked on as batches of int64. */
#ifndef OPS_MATH_INTEGERS_H
#define OPS_MATH_INTEGERS_H

#include "ops/operands.h"

#define INTEGER_TYPES (CODE_TYPES | INDEX_TYPES | TYPE_BIT(TARE_UINT16) | TYPE_BIT(TARE_UINT32))

enum { INTEGER_BATCH = 256 };

/* The type is one of INTEGER_TYPES, or bool. */
void integers_widen(TareType type, const void *values, size_t first, size_t count, int64_t *wide);

/* Keeps the low bits, or for bool whether there are any. */
void integers_narrow(TareType type, const int64_t *wide, size_t count, void *values, size_t first);

static inline int64_t wrapping_sum(int64_t a, int64_t b) {
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

static inline int64_t wrapping_product(int64_t a, int64_t b) {
    return (int64_t)((uint64_t)a * (uint64_t)b);
}

#endif
