#include <string.h>

#include "base/numbers.h"
#include "tflite/flatbuffer.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "values are used in place");

enum { WORD = 4, LEAST_TABLE_SIZE = 2 * WORD, VTABLE_HEADER = 4, SPARE_WORK = 1 << 16 };

typedef struct {
    Arena *arena;
    Bytes file;
    size_t work_left; /* in bytes visited */
} Reader;

bool records_new(Arena *arena, const Schema *schema, size_t count, Record **records) {
    *records = arena_allocate(arena, count, sizeof(Record) + schema->field_count * sizeof(Value));
    TRY(*records);
    Value *values = (Value *)(*records + count);
    for (size_t i = 0; i < count; i++) {
        (*records)[i] = (Record){schema, values};
        for (size_t slot = 0; slot < schema->field_count; slot++)
            values++->scalar = schema->fields[slot].fallback;
    }
    return true;
}

bool flatbuffer_has_identifier(Bytes file, const char *identifier) {
    return file.size >= LEAST_TABLE_SIZE && !memcmp(file.data + WORD, identifier, WORD);
}

static bool require_inside(const Reader *reader, size_t at, size_t size) {
    REQUIRE(at <= reader->file.size && size <= reader->file.size - at,
            "it refers to bytes outside its %zu", reader->file.size);
    return true;
}

static bool spend(Reader *reader, size_t work) {
    REQUIRE(work <= reader->work_left, "it refers to the same bytes too many times");
    reader->work_left -= work;
    return true;
}

static bool load_unsigned(const Reader *reader, size_t at, size_t width, size_t *value) {
    TRY(require_inside(reader, at, width));
    *value = 0;
    memcpy(value, reader->file.data + at, width);
    return true;
}

static bool load_signed(const Reader *reader, size_t at, size_t width, int64_t *value) {
    size_t bits, sign = (size_t)1 << (8 * width - 1);
    TRY(load_unsigned(reader, at, width, &bits));
    *value = (int64_t)((bits ^ sign) - sign);
    return true;
}

static bool follow(const Reader *reader, size_t at, size_t *target) {
    TRY(load_unsigned(reader, at, WORD, target));
    *target += at;
    return true;
}

static bool find_vector(const Reader *reader, size_t at, size_t width, size_t *first,
                        size_t *count) {
    TRY(follow(reader, at, first) && load_unsigned(reader, *first, WORD, count));
    *first += WORD;
    return require_inside(reader, *first, *count * width);
}

static bool read_vector(Reader *reader, size_t at, const Field *field, Value *value) {
    size_t first;
    TRY(find_vector(reader, at, field->width, &first, &value->count));
    value->items = reader->file.data + first;
    if (field->kind != FIELD_PAYLOAD) TRY(spend(reader, value->count * field->width));
    if (field->kind == FIELD_STRING) {
        TRY(require_inside(reader, first + value->count, 1));
        REQUIRE(value->text[value->count] == '\0', "a string has no end");
    }
    if ((uintptr_t)value->items % field->width)
        value->items = arena_copy(reader->arena, value->items, value->count, field->width);
    return value->items != NULL;
}

static bool read_table(Reader *reader, size_t at, Record *record);

/* Follows `count` offsets that lie in a row. Schemas have no cycles, which bounds the recursion. */
static bool read_tables(Reader *reader, size_t at, size_t count, const Schema *schema,
                        Value *value) {
    Record *records;
    TRY(spend(reader, count * LEAST_TABLE_SIZE));
    TRY(records_new(reader->arena, schema, count, &records));
    for (size_t i = 0; i < count; i++) {
        size_t table;
        TRY(follow(reader, at + i * WORD, &table) && read_table(reader, table, &records[i]));
    }
    *value = records_value(records, count);
    return true;
}

static bool read_field(Reader *reader, size_t at, const Field *field, Value *value) {
    static const Schema unknown_member = {"unknown"};
    size_t first, count;
    switch (field->kind) {
    case FIELD_SCALAR: return load_signed(reader, at, field->width, &value->scalar);
    case FIELD_TABLE: return read_tables(reader, at, 1, field->schema, value);
    case FIELD_TABLES:
        return find_vector(reader, at, WORD, &first, &count) &&
               read_tables(reader, first, count, field->schema, value);
    case FIELD_UNION: {
        uint8_t member = (uint8_t)value[-1].scalar;
        const Schema *schema =
            member < field->member_count ? &field->schema[member] : &unknown_member;
        return !member || read_tables(reader, at, 1, schema, value);
    }
    default: return read_vector(reader, at, field, value);
    }
}

static bool read_table(Reader *reader, size_t at, Record *record) {
    int64_t back;
    size_t vtable_size;
    TRY(load_signed(reader, at, WORD, &back));
    size_t vtable = at - (size_t)back;
    TRY(load_unsigned(reader, vtable, 2, &vtable_size));
    REQUIRE(vtable_size >= VTABLE_HEADER, "a table has no list of fields");
    size_t slots = MIN((vtable_size - VTABLE_HEADER) / 2, (size_t)2 * MAX_FIELDS);
    for (size_t slot = 0; slot < slots; slot++) {
        size_t offset;
        TRY(load_unsigned(reader, vtable + VTABLE_HEADER + 2 * slot, 2, &offset));
        if (!offset) continue;
        if (slot >= record->schema->field_count)
            record->has_unknown_fields = true;
        else
            TRY(read_field(reader, at + offset, &record->schema->fields[slot],
                           &record->values[slot]));
    }
    return true;
}

bool flatbuffer_read(Arena *arena, Bytes file, const Schema *root, const Record **record) {
    Reader reader = {arena, file, 2 * file.size + SPARE_WORK};
    Value value;
    TRY(read_tables(&reader, 0, 1, root, &value));
    *record = value.records;
    return true;
}
