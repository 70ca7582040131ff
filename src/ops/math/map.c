#include "ops/math/map.h"

#include <string.h>

#include "base/numbers.h"

enum { TILE_BYTES = 4096, TILE_STRIDE = TILE_BYTES + KERNEL_OVERREAD, SPLAT_BYTES = 32 };

/* Axes are merged where they can be, and numbered from the innermost. A chunk is one call of the
 * kernel: a piece of axis 0, or all of it for a piece of axis 1. */
typedef struct {
    Map map;
    int rank;
    size_t dims[MAX_RANK];
    size_t strides[MAX_MAP_INPUTS][MAX_RANK]; /* in elements; 0 where the input repeats */
    size_t chunk[2];                          /* its size along axes 0 and 1 */
    size_t pieces[MAX_RANK];                  /* chunks along each axis */
    size_t chunk_count, parts;
    bool is_spread[MAX_MAP_INPUTS];
} Walk;

MapInput map_input(const Tensor *tensor, size_t slot) {
    return (MapInput){tensor->shape, type_bytes(tensor->type, 1), slot};
}

void repeat_elements(void *elements, size_t size, size_t filled, size_t count) {
    for (; filled < count; filled *= 2)
        memcpy((char *)elements + filled * size, elements, MIN(filled, count - filled) * size);
}

/* Each row is one element repeated. Rows are written in order, so each may spill into the next. */
static inline void splat_rows(char *to, const char *from, size_t size, size_t stride, size_t rows,
                              size_t columns) {
    typedef uint64_t Splat __attribute__((vector_size(SPLAT_BYTES / 2)));
    for (size_t row = 0; row < rows; row++, to += columns * size, from += stride * size) {
        uint64_t word = 0;
        memcpy(&word, from, size);
        word *= UINT64_MAX / (UINT64_MAX >> (64 - 8 * size));
        Splat splat = {word, word};
        for (size_t at = 0; at < columns * size; at += SPLAT_BYTES) {
            memcpy(to + at, &splat, sizeof splat);
            memcpy(to + at + sizeof splat, &splat, sizeof splat);
        }
    }
}

static void spread(char *tile, const char *from, size_t size, const size_t *strides, size_t rows,
                   size_t columns) {
    if (strides[0]) {
        memcpy(tile, from, columns * size);
        repeat_elements(tile, size, columns, rows * columns);
        return;
    }
    switch (size) { /* constant sizes, for the compiler */
    case 1: splat_rows(tile, from, 1, strides[1], rows, columns); break;
    case 2: splat_rows(tile, from, 2, strides[1], rows, columns); break;
    case 4: splat_rows(tile, from, 4, strides[1], rows, columns); break;
    default: splat_rows(tile, from, 8, strides[1], rows, columns);
    }
}

static const char *input_start(const MapInput *input, const Call *call) {
    return input->data ? input->data : call->inputs[input->slot];
}

static bool apply(const Map *map, const void *const *inputs, char *output, size_t count) {
    TRY(!map->check || map->check(map->settings, inputs, count));
    map->kernel(map->settings, inputs, output, count);
    return true;
}

/* Where a part starts, on a cache line. */
static size_t flat_start(const Walk *walk, size_t part) {
    if (part == walk->parts) return walk->dims[0];
    return part ? walk->dims[0] * part / walk->parts / ARENA_ALIGNMENT * ARENA_ALIGNMENT : 0;
}

static bool run_flat(const void *parameters, const Call *call) {
    const Walk *walk = parameters;
    const Map *map = &walk->map;
    size_t first = flat_start(walk, call->first_part), end = flat_start(walk, call->end_part);
    const void *inputs[MAX_MAP_INPUTS];
    for (size_t i = 0; i < map->input_count; i++)
        inputs[i] = input_start(&map->inputs[i], call) + first * map->inputs[i].element_size;
    return apply(map, inputs, (char *)call->outputs[0] + first * map->element_size, end - first);
}

typedef struct {
    const char *source;
    size_t count;
} Tile;

static bool run_chunk(const Walk *walk, const size_t *position, Tile *tiles, const Call *call) {
    const Map *map = &walk->map;
    size_t columns = MIN(walk->chunk[0], walk->dims[0] - position[0]);
    size_t rows = MIN(walk->chunk[1], walk->dims[1] - position[1]);
    const void *inputs[MAX_MAP_INPUTS];
    for (size_t i = 0; i < map->input_count; i++) {
        size_t offset = 0, size = map->inputs[i].element_size;
        for (int axis = 0; axis < walk->rank; axis++)
            offset += position[axis] * walk->strides[i][axis];
        const char *source = inputs[i] = input_start(&map->inputs[i], call) + offset * size;
        if (!walk->is_spread[i]) continue;
        char *tile = (char *)call->scratch + i * TILE_STRIDE;
        if (!tiles[i].source || tiles[i].source != source || tiles[i].count < rows * columns) {
            spread(tile, source, size, walk->strides[i], rows, columns);
            tiles[i] = (Tile){source, rows * columns};
        }
        inputs[i] = tile;
    }
    size_t offset = 0;
    for (int axis = walk->rank; axis--;)
        offset = offset * walk->dims[axis] + position[axis];
    return apply(map, inputs, (char *)call->outputs[0] + offset * map->element_size,
                 rows * columns);
}

static size_t chunk_size(const Walk *walk, int axis) {
    return axis < 2 ? walk->chunk[axis] : 1;
}

static bool run_broadcast(const void *parameters, const Call *call) {
    const Walk *walk = parameters;
    size_t first = walk->chunk_count * call->first_part / walk->parts;
    size_t end = walk->chunk_count * call->end_part / walk->parts;
    size_t position[MAX_RANK] = {0};
    for (size_t rest = first, axis = 0; rest; rest /= walk->pieces[axis++])
        position[axis] = rest % walk->pieces[axis] * chunk_size(walk, (int)axis);
    Tile tiles[MAX_MAP_INPUTS] = {0};
    for (size_t chunk = first; chunk < end; chunk++) {
        TRY(run_chunk(walk, position, tiles, call));
        for (int axis = 0; axis < walk->rank; position[axis++] = 0)
            if ((position[axis] += chunk_size(walk, axis)) < walk->dims[axis]) break;
    }
    return true;
}

/* Neighbouring axes merge when the same inputs repeat along both. */
static void merge_axes(Walk *walk) {
    const Map *map = &walk->map;
    size_t passed[MAX_MAP_INPUTS] = {1, 1, 1, 1};
    unsigned last_moving = 0;
    for (int back = 1; back <= map->shape.rank; back++) {
        size_t size = (size_t)map->shape.dims[map->shape.rank - back];
        if (size == 1) continue;
        unsigned moving = 0;
        for (size_t i = 0; i < map->input_count; i++) {
            const Shape *shape = &map->inputs[i].shape;
            if (back <= shape->rank && shape->dims[shape->rank - back] > 1) moving |= 1U << i;
        }
        bool is_new = !walk->rank || moving != last_moving;
        if (is_new) walk->rank++;
        walk->dims[walk->rank - 1] *= size;
        for (size_t i = 0; i < map->input_count; i++) {
            if (!(moving >> i & 1)) continue;
            if (is_new) walk->strides[i][walk->rank - 1] = passed[i];
            passed[i] *= size;
        }
        last_moving = moving;
    }
}

static void cut_chunks(Walk *walk) {
    const Map *map = &walk->map;
    size_t widest = 1;
    for (size_t i = 0; i < map->input_count; i++)
        widest = MAX(widest, map->inputs[i].element_size);
    size_t capacity = TILE_BYTES / widest, columns = walk->dims[0], rows = capacity / columns;
    if (rows > 32) rows -= rows % 32; /* whole vectors, whatever the row's length */
    walk->chunk[0] = MIN(columns, capacity);
    walk->chunk[1] = CLAMP(rows, 1, walk->dims[1]);
    walk->chunk_count = 1;
    for (int axis = 0; axis < MAX_RANK; axis++) {
        walk->pieces[axis] = divide_up(walk->dims[axis], chunk_size(walk, axis));
        walk->chunk_count *= walk->pieces[axis];
    }
    for (size_t i = 0; i < map->input_count; i++)
        walk->is_spread[i] = !walk->strides[i][0] || (walk->chunk[1] > 1 && !walk->strides[i][1]);
}

/* A flat map as the planner can fuse it; without a kernel if it cannot. */
static Elementwise elementwise_of(const Map *map) {
    Elementwise elementwise = {map->check ? NULL : map->kernel, map->settings, map->input_count};
    for (size_t i = 0; i < map->input_count; i++) {
        const MapInput *input = &map->inputs[i];
        if (input->data || input->element_size != map->element_size) elementwise.kernel = NULL;
        elementwise.slots[i] = input->slot;
    }
    return elementwise;
}

bool map_prepare(const Map *map, Arena *arena, Step *step) {
    size_t elements = shape_elements(&map->shape);
    if (!elements) return prepare_nothing(step);
    Walk *walk;
    TRY(ALLOCATE(arena, walk, 1));
    walk->map = *map;
    walk->parts = MAX(elements / SMALLEST_PART, 1);
    *step = (Step){run_flat, walk, walk->parts, .most_threads = MAX(elements / PART_ELEMENTS, 1)};

    bool is_flat = true;
    for (size_t i = 0; i < map->input_count; i++)
        is_flat &= shape_elements(&map->inputs[i].shape) == elements;
    for (int axis = 0; axis < MAX_RANK; axis++)
        walk->dims[axis] = 1;
    merge_axes(walk);
    if (is_flat) {
        step->elementwise = elementwise_of(map);
        return true;
    }
    cut_chunks(walk);
    step->run = run_broadcast;
    step->scratch_size = map->input_count * TILE_STRIDE;
    return true;
}

bool map_operator(const Operator *op, size_t input_count, Map map, Arena *arena, Step *step) {
    const Tensor *output = op->outputs.items[0];
    for (size_t slot = 0; slot < input_count; slot++)
        map.inputs[slot] = map_input(op->inputs.items[slot], slot);
    map.input_count = input_count;
    map.shape = output->shape;
    map.element_size = type_bytes(output->type, 1);
    return map_prepare(&map, arena, step);
}

bool run_whole(const Step *step, void *const *inputs, void *output, void *scratch) {
    return step->run(step->parameters, &(Call){inputs, &output, scratch, 0, step->parts});
}

static bool run_nothing(const void *parameters, const Call *call) {
    (void)parameters;
    (void)call;
    return true;
}

bool prepare_nothing(Step *step) {
    *step = (Step){.run = run_nothing, .parts = 1};
    return true;
}
