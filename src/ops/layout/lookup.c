#include "ops/layout/lookup.h"

#include <inttypes.h>
#include <string.h>

#include "graph/values.h"
#include "ops/layout/dimensions.h"
#include "ops/operands.h"

static bool check_indices(const Tensor *indices) {
    TRY(require_type_in(indices, INDEX_TYPES | TYPE_BIT(TARE_INT16)));
    return !indices->data || require_constant(indices);
}

bool lookup_along(const Shape *table, const Tensor *indices, int axis, int batch_axes,
                  Lookup *lookup) {
    const Shape *picks = &indices->shape;
    TRY(check_indices(indices));
    REQUIRE(batch_axes >= 0 && batch_axes <= axis && batch_axes <= picks->rank &&
                !memcmp(table->dims, picks->dims, (size_t)batch_axes * sizeof *table->dims),
            "%s and its indices %s do not share %d batch axes", shape_text(table).text,
            shape_text(picks).text, batch_axes);
    *lookup = (Lookup){.batches = shape_product(table, 0, batch_axes),
                       .outer = shape_product(table, batch_axes, axis),
                       .picks = shape_product(picks, batch_axes, picks->rank),
                       .limits = {1, {table->dims[axis]}},
                       .row_elements = shape_product(table, axis + 1, table->rank),
                       .indices = indices};
    return shape_extend(&lookup->picked_shape, table, 0, axis) &&
           shape_extend(&lookup->picked_shape, picks, batch_axes, picks->rank) &&
           shape_extend(&lookup->picked_shape, table, axis + 1, table->rank);
}

bool lookup_by_tuples(const Shape *table, const Tensor *indices, Lookup *lookup) {
    const Shape *picks = &indices->shape;
    TRY(check_indices(indices) && require_rank_between(indices, 1, MAX_RANK));
    int depth = picks->dims[picks->rank - 1];
    REQUIRE(depth <= table->rank, "its indices %s name more axes than %s has",
            shape_text(picks).text, shape_text(table).text);
    *lookup = (Lookup){.batches = 1,
                       .outer = 1,
                       .picks = shape_product(picks, 0, picks->rank - 1),
                       .row_elements = shape_product(table, depth, table->rank),
                       .indices = indices};
    return shape_extend(&lookup->limits, table, 0, depth) &&
           shape_extend(&lookup->picked_shape, picks, 0, picks->rank - 1) &&
           shape_extend(&lookup->picked_shape, table, depth, table->rank);
}

size_t lookup_scratch_size(const Lookup *lookup) {
    return lookup->batches * lookup->picks * sizeof(uint32_t);
}

bool lookup_rows(const Lookup *lookup, const void *indices, uint32_t *rows) {
    const Tensor *tensor = lookup->indices;
    if (tensor->data) indices = tensor->data;
    for (size_t pick = 0, next = 0; pick < lookup->batches * lookup->picks; pick++) {
        int64_t row = 0;
        for (int axis = 0; axis < lookup->limits.rank; axis++) {
            int64_t index = integer_at(tensor->type, indices, next++);
            int32_t limit = lookup->limits.dims[axis];
            REQUIRE(index >= 0 && index < limit,
                    "\"%.120s\" holds the index %" PRId64 ", but there are only 0 to %d",
                    tensor->name, index, limit - 1);
            row = row * limit + index;
        }
        rows[pick] = (uint32_t)row;
    }
    return true;
}

static inline void gather_rows(const uint32_t *rows, size_t count, size_t size, const char *table,
                               char *picked) {
    for (size_t i = 0; i < count; i++)
        memcpy(picked + i * size, table + rows[i] * size, size);
}

void lookup_gather(const Lookup *lookup, const uint32_t *rows, size_t element_size,
                   const void *table, void *picked) {
    size_t size = lookup->row_elements * element_size, picks = lookup->picks;
    size_t table_size = shape_elements(&lookup->limits) * size;
    for (size_t i = 0; size * picks > 0 && i < lookup->batches * lookup->outer; i++) {
        const uint32_t *own_rows = rows + i / lookup->outer * picks;
        const char *from = (const char *)table + i * table_size;
        char *to = (char *)picked + i * picks * size;
        /* Single codes and reals need no call each. */
        if (size == 1)
            gather_rows(own_rows, picks, 1, from, to);
        else if (size == 4)
            gather_rows(own_rows, picks, 4, from, to);
        else
            gather_rows(own_rows, picks, size, from, to);
    }
}
