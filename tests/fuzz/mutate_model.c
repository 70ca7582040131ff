#include <string.h>

#include "mutate.h"
#include "ration.h"
#include "tflite/tflite.h"

static bool edit_graph(Arena *arena, Dice *dice, Bytes *file) {
    Model *model;
    TRY(tflite_read(arena, *file, &model));
    for (size_t left = 1 + roll(dice, 2); left > 0; left--)
        TRY(mutate_graph(dice, model->graphs[roll(dice, model->graph_count)]));
    return tflite_write(arena, model, file);
}

size_t mutate_model(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
    SCOPED_ARENA(arena);
    Dice dice = {seed};
    ration_begin(0);
    Bytes file = {data, size};
    size_t kind = roll(&dice, 8);
    bool mutated = kind > 3 ? edit_graph(&arena, &dice, &file)
                            : kind > 0 && mutate_fields(&arena, &dice, &file);
    if (!mutated || file.size > capacity) return LLVMFuzzerMutate(data, size, capacity);
    memcpy(data, file.data, file.size);
    return file.size;
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t *first, size_t first_size, const uint8_t *second,
                                 size_t second_size, uint8_t *result, size_t capacity,
                                 unsigned seed) {
    SCOPED_ARENA(arena);
    Dice dice = {seed};
    ration_begin(0);
    Model *model, *other;
    Bytes file;
    if (!tflite_read(&arena, (Bytes){first, first_size}, &model) ||
        !tflite_read(&arena, (Bytes){second, second_size}, &other) ||
        !append_graph(&dice, model->graphs[roll(&dice, model->graph_count)], other->graphs[0]) ||
        !tflite_write(&arena, model, &file) || file.size > capacity)
        return 0;
    memcpy(result, file.data, file.size);
    return file.size;
}
