#include "quantize/fit/cursor.h"

typedef struct {
    Arena *arena;
    uint8_t *memory;
    size_t size;
    const Tensor *holder; /* NULL while it is free */
} Shelf;

struct Cursor {
    Arena *arena;
    const Graph *graph;
    Pool *pool;
    Plan *plan;
    Runner **runners;
    size_t samples;
    size_t position, end; /* of the span that runs next */
    uint8_t **saved;      /* by tensor; NULL for one that was never on a shelf */
    Shelf *shelves;       /* reused, because fresh memory is slow to touch */
    size_t shelf_count;
};

size_t cursor_stride(const Tensor *tensor) {
    return round_up(tensor_elements(tensor) + KERNEL_OVERREAD, ARENA_ALIGNMENT);
}

static size_t sample_bytes(const Tensor *tensor) {
    return type_bytes(tensor->type, cursor_stride(tensor));
}

/* One past the position of the last operator that reads it. */
static size_t end_of_use(const Tensor *tensor) {
    size_t end = 0;
    for (size_t i = 0; i < tensor->consumer_count; i++)
        end = MAX(end, tensor->consumers[i]->position + 1);
    return end;
}

bool cursor_sample_size(const Graph *graph, size_t *size) {
    SCOPED_ARENA(scratch);
    size_t *changes; /* by position; they wrap where memory is given up */
    TRY(ALLOCATE(&scratch, changes, graph->operator_count + 1));
    for (size_t t = 0; t < graph->tensor_count; t++) {
        const Tensor *tensor = graph->tensors[t];
        if (tensor->data || !tensor->consumer_count) continue;
        changes[tensor->producer ? tensor->producer->position : 0] += sample_bytes(tensor);
        changes[end_of_use(tensor)] -= sample_bytes(tensor);
    }
    *size = 1;
    for (size_t position = 0, live = 0; position < graph->operator_count; position++) {
        live += changes[position];
        *size = MAX(*size, live);
    }
    return true;
}

/* The smallest free shelf that is large enough, or else the largest free one. */
static Shelf *best_free_shelf(const Cursor *cursor, size_t size) {
    Shelf *best = NULL;
    for (size_t i = 0; i < cursor->shelf_count; i++) {
        Shelf *shelf = &cursor->shelves[i];
        if (shelf->holder) continue;
        if (!best || (best->size < size ? shelf->size > best->size
                                        : shelf->size >= size && shelf->size < best->size))
            best = shelf;
    }
    return best;
}

static bool shelve(Cursor *cursor, const Tensor *tensor) {
    size_t size = cursor->samples * sample_bytes(tensor);
    Shelf *shelf = best_free_shelf(cursor, size);
    if (!shelf) {
        Shelf added = {arena_child(cursor->arena)};
        TRY(added.arena && APPEND(cursor->arena, cursor->shelves, cursor->shelf_count, added));
        shelf = &cursor->shelves[cursor->shelf_count - 1];
    }
    if (!shelf->memory || shelf->size < size) {
        arena_free(shelf->arena);
        shelf->size = size;
        TRY(ALLOCATE(shelf->arena, shelf->memory, size));
    }
    shelf->holder = tensor;
    cursor->saved[tensor->index] = shelf->memory;
    return true;
}

bool cursor_create(Arena *arena, const Subject *subject, const Graph *graph, size_t samples,
                   Cursor **created) {
    Cursor *cursor;
    TRY(ALLOCATE(arena, cursor, 1));
    *cursor = (Cursor){arena, graph, subject->job->pool, .samples = samples};
    /* Rounding twice shifts a layer's mean, so biases must be corrected for the target's way. */
    const TareRecipe *recipe = subject->recipe;
    PlanOptions options = {.mode = PLAN_LAYERED,
                           .single_rounding =
                               recipe->target->rounds_once && recipe->scheme == SCHEME_INT8,
                           .pool = cursor->pool};
    TRY(plan_create(arena, graph, &options, &cursor->plan));
    TRY(subject_runners(arena, subject, cursor->plan, &cursor->runners));
    TRY(ALLOCATE(arena, cursor->saved, graph->tensor_count));
    for (size_t i = 0; i < graph->inputs.count; i++)
        TRY(shelve(cursor, graph->inputs.items[i]));
    *created = cursor;
    return true;
}

void *cursor_values(const Cursor *cursor, const Tensor *tensor, size_t sample) {
    return cursor->saved[tensor->index] + sample * sample_bytes(tensor);
}

static void bind_saved(const Cursor *cursor, Runner *runner, TensorList tensors, size_t sample) {
    for (size_t i = 0; i < tensors.count; i++)
        if (tensors.items[i] && cursor->saved[tensors.items[i]->index])
            runner_bind(runner, tensors.items[i], cursor_values(cursor, tensors.items[i], sample));
}

static bool run_sample(void *context, size_t sample, int worker) {
    const Cursor *cursor = context;
    Runner *runner = cursor->runners[worker];
    for (size_t i = cursor->position; i < cursor->end; i++) {
        bind_saved(cursor, runner, cursor->graph->operators[i]->inputs, sample);
        bind_saved(cursor, runner, cursor->graph->operators[i]->outputs, sample);
    }
    runner_reset(runner);
    return runner_run_span(runner, cursor->position, cursor->end, NULL);
}

bool cursor_advance(Cursor *cursor, size_t position) {
    if (position <= cursor->position) return true;
    cursor->end = position;
    for (size_t i = cursor->position; i < position; i++) {
        TensorList outputs = cursor->graph->operators[i]->outputs;
        for (size_t slot = 0; slot < outputs.count; slot++)
            if (end_of_use(outputs.items[slot]) > position)
                TRY(shelve(cursor, outputs.items[slot]));
    }
    TRY(pool_for(cursor->pool, cursor->samples, run_sample, cursor));
    cursor->position = position;
    for (size_t i = 0; i < cursor->shelf_count; i++) {
        Shelf *shelf = &cursor->shelves[i];
        if (shelf->holder && end_of_use(shelf->holder) <= position) shelf->holder = NULL;
    }
    return true;
}

bool cursor_refresh(Cursor *cursor, const Operator *op) {
    return plan_refresh(cursor->plan, op);
}
