/* FlatBuffers to trees of records and back, as a schema directs. Little-endian hosts only. */
#ifndef TFLITE_FLATBUFFER_H
#define TFLITE_FLATBUFFER_H

#include <string.h>

#include "base/arena.h"

#define MAX_FLATBUFFER_SIZE ((size_t)INT32_MAX)

enum { PAYLOAD_ALIGNMENT = 16, MAX_FIELDS = 20 };

typedef enum {
    FIELD_SCALAR,
    FIELD_VECTOR,
    FIELD_STRING,
    FIELD_PAYLOAD, /* aligned bytes, which the reader neither visits nor counts as work */
    FIELD_TABLE,
    FIELD_TABLES,
    FIELD_UNION, /* the field before it holds the member's number */
} FieldKind;

typedef struct Schema Schema;

typedef struct {
    FieldKind kind;
    uint8_t width;         /* of a scalar, or of a vector's elements */
    int8_t fallback;       /* an absent scalar's value */
    uint8_t member_count;  /* of a union */
    const Schema *schema;  /* a table's; or a union's members, by number */
    uint16_t option_place; /* for an operator's options: where Options keeps this field, */
    uint8_t option_size;   /* in this many bytes; 0 if it does not */
} Field;

struct Schema {
    const char *name;
    const Field *fields;
    size_t field_count;
};

/* Each of these is the inside of a Field's initializer. */
#define SCALAR(bytes) .kind = FIELD_SCALAR, .width = (bytes)
#define VECTOR(bytes) .kind = FIELD_VECTOR, .width = (bytes)
#define STRING .kind = FIELD_STRING, .width = 1
#define PAYLOAD .kind = FIELD_PAYLOAD, .width = 1
#define TABLE(of) .kind = FIELD_TABLE, .schema = &(of)
#define TABLES(of) .kind = FIELD_TABLES, .schema = &(of)
#define UNION(of) .kind = FIELD_UNION, .schema = (of), .member_count = sizeof(of) / sizeof(Schema)

#define SCHEMA(name, ...)                                                                          \
    { name, (const Field[]){__VA_ARGS__}, sizeof((Field[]){__VA_ARGS__}) / sizeof(Field) }

typedef struct Record Record;

typedef struct {
    union {
        int64_t scalar; /* sign-extended; a float's bits */
        size_t count;   /* of elements, characters or records */
    };
    union {                /* NULL when the field is absent */
        const void *items; /* aligned for their width */
        const char *text;
        const Record *records;
    };
} Value;

struct Record {
    const Schema *schema;
    Value *values; /* one for each field of the schema */
    bool has_unknown_fields;
};

static inline Value text_value(const char *text) {
    return (Value){.count = text ? strlen(text) : 0, .text = text};
}

static inline Value records_value(const Record *records, size_t count) {
    return (Value){.count = count, .records = records};
}

/* `count` records with every field absent. */
bool records_new(Arena *arena, const Schema *schema, size_t count, Record **records) MUST_CHECK;

/* Whether the four bytes after the root's offset are these. */
bool flatbuffer_has_identifier(Bytes file, const char *identifier);

/* Checks every offset and size. The records point into `file`. Time and memory are in proportion to
 * its size, however it shares its parts. */
bool flatbuffer_read(Arena *arena, Bytes file, const Schema *root,
                     const Record **record) MUST_CHECK;

/* Returns the size, and fills `zeroed` unless it is NULL. */
size_t flatbuffer_write(const Record *root, const char *identifier, uint8_t *zeroed);

#endif
