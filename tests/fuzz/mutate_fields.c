#include <float.h>
#include <math.h>
#include <string.h>

#include "mutate.h"
#include "tflite/schema.h"

typedef struct {
    const Field *field;
    Value *value;
} Place;

typedef struct {
    Arena *arena;
    Dice *dice;
    Place *places;
    size_t count;
} Mutator;

static bool collect(Mutator *mutator, const Record *record) {
    for (size_t slot = 0; slot < record->schema->field_count; slot++) {
        Place place = {&record->schema->fields[slot], &record->values[slot]};
        TRY(APPEND(mutator->arena, mutator->places, mutator->count, place));
        for (size_t i = 0; place.field->schema && place.value->records && i < place.value->count;
             i++)
            TRY(collect(mutator, &place.value->records[i]));
    }
    return true;
}

int64_t pick_number(Dice *dice, int64_t old) {
    static const int64_t edges[] = {-1,  -2,   127,   128,       -128,      255,
                                    256, 4096, 65536, INT32_MAX, INT32_MIN, INT64_MAX};
    static const float reals[] = {1, -1, 0.5F, 1e-9F, 1e-42F, 1e9F, FLT_MAX, INFINITY, NAN};
    int32_t bits;
    switch (roll(dice, 8)) {
    case 0: return ONE_OF(dice, edges);
    case 1: memcpy(&bits, &ONE_OF(dice, reals), sizeof bits); return bits;
    case 2: return (int64_t)roll(dice, OPCODE_COUNT);
    case 3: return (int64_t)((uint64_t)old + 1);
    case 4: return (int64_t)((uint64_t)old - 1);
    default: return (int64_t)roll(dice, 10);
    }
}

static bool mutate_vector(Mutator *mutator, size_t width, Value *value) {
    size_t count = roll(mutator->dice, 3) ? value->count : roll(mutator->dice, value->count + 3);
    uint8_t *items = arena_allocate(mutator->arena, count, width);
    TRY(items);
    if (value->items) memcpy(items, value->items, MIN(count, value->count) * width);
    *value = (Value){.count = count, .items = items};
    if (width == 1 && count >= sizeof(int32_t) &&
        roll(mutator->dice, 2)) { /* a constant's element */
        count /= sizeof(int32_t);
        width = sizeof(int32_t);
    }
    if (!count) return true;
    uint8_t *item = items + roll(mutator->dice, count) * width;
    int64_t number = 0;
    memcpy(&number, item, width);
    number = pick_number(mutator->dice, number);
    memcpy(item, &number, width);
    return true;
}

/* Repeats one table in another's place, or at the end. */
static bool mutate_tables(Mutator *mutator, Value *value) {
    size_t to = roll(mutator->dice, value->count + 1), count = MAX(value->count, to + 1);
    Record *records;
    TRY(ALLOCATE(mutator->arena, records, count));
    memcpy(records, value->records, value->count * sizeof *records);
    records[to] = value->records[roll(mutator->dice, value->count)];
    *value = records_value(records, count);
    return true;
}

static bool mutate_place(Mutator *mutator, Place place) {
    const Field *field = place.field;
    if (field->kind == FIELD_SCALAR)
        place.value->scalar = pick_number(mutator->dice, place.value->scalar);
    else if (!field->schema)
        return mutate_vector(mutator, field->width, place.value);
    else if (field->kind == FIELD_TABLES && place.value->count && roll(mutator->dice, 4))
        return mutate_tables(mutator, place.value);
    else
        *place.value = (Value){0};
    return true;
}

bool mutate_fields(Arena *arena, Dice *dice, Bytes *file) {
    Mutator mutator = {arena, dice};
    const Record *root;
    TRY(flatbuffer_read(arena, *file, &model_schema, &root) && collect(&mutator, root));
    for (size_t left = 1 + roll(dice, 3); left > 0 && mutator.count; left--)
        TRY(mutate_place(&mutator, mutator.places[roll(dice, mutator.count)]));
    uint8_t *written;
    TRY(ALLOCATE(arena, written, flatbuffer_write(root, MODEL_IDENTIFIER, NULL)));
    *file = (Bytes){written, flatbuffer_write(root, MODEL_IDENTIFIER, written)};
    return true;
}
