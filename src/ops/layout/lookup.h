/* Rows of a table, picked by indices. Gathering reads them, and scattering adds to them. */
#ifndef OPS_LAYOUT_LOOKUP_H
#define OPS_LAYOUT_LOOKUP_H

#include "ops/descriptor.h"

/* The table is [batches, outer, limits..., row], and the picked rows [batches, outer, picks, row].
 * Each batch has indices of its own, and each pick is one index for every limit. */
typedef struct {
    size_t batches, outer, picks;
    Shape limits;
    size_t row_elements;
    const Tensor *indices;
    Shape picked_shape;
} Lookup;

/* Picks along one axis, as GATHER does. */
bool lookup_along(const Shape *table, const Tensor *indices, int axis, int batch_axes,
                  Lookup *lookup) MUST_CHECK;

/* The last axis of the indices runs over the table's first axes, as in GATHER_ND. */
bool lookup_by_tuples(const Shape *table, const Tensor *indices, Lookup *lookup) MUST_CHECK;

/* Turns the indices into row numbers, which take lookup_scratch_size bytes. */
bool lookup_rows(const Lookup *lookup, const void *indices, uint32_t *rows) MUST_CHECK;
size_t lookup_scratch_size(const Lookup *lookup);

void lookup_gather(const Lookup *lookup, const uint32_t *rows, size_t element_size,
                   const void *table, void *picked);

#endif
