#include "graph/sparsity.h"

#include <string.h>

#include "graph/values.h"

/* A negative entry becomes too large for any bound. */
static size_t entry(const IndexList *list, size_t index) {
    return (size_t)integer_at(list->type, list->values, index);
}

/* Turns the number of nodes in the level above into the number in this one. */
static bool count_nodes(const SparseLevel *level, size_t *nodes) {
    if (!level->segments.values) {
        *nodes *= level->extent;
        return true;
    }
    REQUIRE(level->segments.count > *nodes && entry(&level->segments, 0) == 0,
            "its sparse segments do not match its shape");
    for (size_t n = 0; n < *nodes; n++) {
        size_t first = entry(&level->segments, n), end = entry(&level->segments, n + 1);
        REQUIRE(first <= end && end <= level->indices.count && end - first <= level->extent,
                "its sparse segments do not match its indices");
    }
    *nodes = entry(&level->segments, *nodes);
    for (size_t n = 0; n < *nodes; n++)
        REQUIRE(entry(&level->indices, n) < level->extent, "a sparse index lies outside its shape");
    return true;
}

bool sparsity_validate(const Tensor *tensor) {
    size_t bits = type_bits(tensor->type), nodes = 1;
    REQUIRE_SUPPORT(bits >= 8, "%s cannot be sparse", tare_type_name(tensor->type));
    for (size_t i = 0; i < tensor->sparsity->level_count; i++)
        TRY(count_nodes(&tensor->sparsity->levels[i], &nodes));
    REQUIRE(type_bytes(tensor->type, nodes) <= tensor->data_size,
            "it has %zu bytes for %zu sparse values", tensor->data_size, nodes);
    return true;
}

static void expand_node(const Tensor *tensor, size_t depth, size_t node, uint8_t *dense) {
    size_t width = type_bytes(tensor->type, 1);
    if (depth == tensor->sparsity->level_count) {
        memcpy(dense, (const uint8_t *)tensor->data + node * width, width);
        return;
    }
    const SparseLevel *level = &tensor->sparsity->levels[depth];
    bool listed = level->segments.values != NULL;
    size_t first = listed ? entry(&level->segments, node) : node * level->extent;
    size_t end = listed ? entry(&level->segments, node + 1) : first + level->extent;
    for (size_t child = first; child < end; child++) {
        size_t position = listed ? entry(&level->indices, child) : child - first;
        expand_node(tensor, depth + 1, child, dense + position * level->stride * width);
    }
}

void sparsity_expand(const Tensor *tensor, void *zeroed) {
    if (tensor_elements(tensor)) expand_node(tensor, 0, 0, zeroed);
}
