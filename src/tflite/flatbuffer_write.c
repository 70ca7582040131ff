/* Writes front to back, each table before its children, so that a dry run gives the size. */
#include <string.h>

#include "base/numbers.h"
#include "tflite/flatbuffer.h"

enum { WORD = 4, REMEMBERED_VTABLES = 64 };

typedef struct {
    uint16_t size, table_size, offsets[MAX_FIELDS];
} Vtable;

typedef struct {
    uint8_t *data; /* NULL in a dry run */
    size_t size;
    struct {
        Vtable vtable;
        size_t at;
    } written[REMEMBERED_VTABLES];
    size_t written_count;
} Writer;

/* Takes `size` bytes, of which the one at `aligned_byte` lies at a multiple of `alignment`. */
static size_t reserve(Writer *writer, size_t size, size_t aligned_byte, size_t alignment) {
    size_t at = round_up(writer->size + aligned_byte, alignment) - aligned_byte;
    writer->size = at + size;
    return at;
}

static void store(Writer *writer, size_t at, const void *source, size_t size) {
    if (writer->data && size) memcpy(writer->data + at, source, size);
}

static void store_word(Writer *writer, size_t at, size_t word) {
    store(writer, at, &word, WORD);
}

/* The bytes that the field takes inside its table. */
static size_t inline_size(const Field *field, const Value *value) {
    if (field->kind != FIELD_SCALAR) return value->items ? WORD : 0;
    return value->scalar != field->fallback ? field->width : 0;
}

/* Widest first, so that there is no padding. Returns the alignment of the first field. */
static size_t lay_out(const Record *record, Vtable *vtable) {
    size_t alignment = WORD, slots = 0, end = WORD;
    for (size_t width = sizeof(int64_t); width; width /= 2) {
        for (size_t slot = 0; slot < record->schema->field_count; slot++) {
            if (inline_size(&record->schema->fields[slot], &record->values[slot]) != width)
                continue;
            vtable->offsets[slot] = (uint16_t)end;
            end += width;
            slots = MAX(slots, slot + 1);
            alignment = MAX(alignment, width);
        }
    }
    vtable->size = (uint16_t)(offsetof(Vtable, offsets) + slots * sizeof vtable->offsets[0]);
    vtable->table_size = (uint16_t)end;
    return alignment;
}

static size_t write_vtable(Writer *writer, const Vtable *vtable) {
    for (size_t i = 0; i < MIN(writer->written_count, (size_t)REMEMBERED_VTABLES); i++)
        if (!memcmp(&writer->written[i].vtable, vtable, vtable->size)) return writer->written[i].at;
    size_t at = reserve(writer, vtable->size, 0, sizeof vtable->size);
    store(writer, at, vtable, vtable->size);
    size_t place = writer->written_count++ % REMEMBERED_VTABLES;
    writer->written[place].vtable = *vtable;
    writer->written[place].at = at;
    return at;
}

static size_t write_vector(Writer *writer, const Field *field, const Value *value) {
    size_t size = value->count * field->width;
    size_t alignment = field->kind == FIELD_PAYLOAD ? PAYLOAD_ALIGNMENT : MAX(field->width, WORD);
    size_t at = reserve(writer, WORD + size + (field->kind == FIELD_STRING), WORD, alignment);
    store_word(writer, at, value->count);
    store(writer, at + WORD, value->items, size);
    return at;
}

static size_t write_table(Writer *writer, const Record *record);

static size_t write_tables(Writer *writer, const Value *value) {
    size_t at = reserve(writer, WORD + value->count * WORD, 0, WORD);
    store_word(writer, at, value->count);
    for (size_t i = 0, link = at + WORD; i < value->count; i++, link += WORD)
        store_word(writer, link, write_table(writer, &value->records[i]) - link);
    return at;
}

static size_t write_child(Writer *writer, const Field *field, const Value *value) {
    if (field->kind == FIELD_TABLES) return write_tables(writer, value);
    if (field->kind == FIELD_TABLE || field->kind == FIELD_UNION)
        return write_table(writer, value->records);
    return write_vector(writer, field, value);
}

static size_t write_table(Writer *writer, const Record *record) {
    Vtable vtable = {0};
    size_t alignment = lay_out(record, &vtable);
    size_t vtable_at = write_vtable(writer, &vtable);
    size_t at = reserve(writer, vtable.table_size, WORD, alignment);
    store_word(writer, at, at - vtable_at);
    for (size_t slot = 0; slot < record->schema->field_count; slot++) {
        if (!vtable.offsets[slot]) continue;
        const Field *field = &record->schema->fields[slot];
        const Value *value = &record->values[slot];
        size_t place = at + vtable.offsets[slot];
        if (field->kind == FIELD_SCALAR)
            store(writer, place, &value->scalar, field->width);
        else
            store_word(writer, place, write_child(writer, field, value) - place);
    }
    return at;
}

size_t flatbuffer_write(const Record *root, const char *identifier, uint8_t *zeroed) {
    Writer writer = {.size = (size_t)2 * WORD};
    writer.data = zeroed;
    store(&writer, WORD, identifier, WORD);
    store_word(&writer, 0, write_table(&writer, root));
    return round_up(writer.size, WORD);
}
