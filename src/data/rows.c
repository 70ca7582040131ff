#include "data/rows.h"

#include <csv.h>
#include <string.h>

#include "base/numbers.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

typedef struct {
    bool semicolon, tab;
} Marks;

/* Those outside quotes in the last row before `*end`, which moves to that row's start. */
static bool take_last_marks(const char *text, size_t *end, Marks *marks) {
    while (*end > 0 && strchr("\r\n\t ,;", text[*end - 1]))
        --*end;
    if (*end == 0) return false;
    *marks = (Marks){0};
    for (bool is_quoted = false; *end > 0 && (is_quoted || !strchr("\r\n", text[*end - 1]));) {
        char letter = text[--*end];
        is_quoted ^= letter == '"';
        marks->semicolon |= !is_quoted && letter == ';';
        marks->tab |= !is_quoted && letter == '\t';
    }
    return true;
}

bool rows_delimiter(const Disk *disk, char *delimiter) {
    char tail[DISK_CHUNK];
    size_t end = MIN(disk->size, sizeof tail);
    TRY(disk_read(disk, disk->size - end, tail, end));
    REQUIRE(!memchr(tail, 0, end), "it is UTF-16, or not text; save it as CSV in UTF-8");
    Marks last = {0}, above = {0};
    take_last_marks(tail, &end, &last);
    if (!take_last_marks(tail, &end, &above) || (end == 0 && disk->size > sizeof tail))
        above = last;
    *delimiter = last.semicolon && above.semicolon ? ';' : ',';
    if (last.tab && above.tab && *delimiter == ',') *delimiter = '\t';
    return true;
}

typedef struct {
    RowVisitor *visit;
    void *context;
    Arena *arena;
    char *text; /* the row's cells, each ended by a zero */
    size_t size, capacity;
    size_t cells_seen, cells_room;
    Row row;
    bool after_return, failed;
} Reader;

static bool keep_cell(Reader *reader, const char *cell, size_t size) {
    if (reader->size + size >= reader->capacity) {
        char *text = NULL;
        TRY(ALLOCATE(reader->arena, text, reader->capacity = 2 * (reader->size + size + 1)));
        if (reader->size) memcpy(text, reader->text, reader->size);
        reader->text = text;
    }
    REQUIRE(!memchr(cell, 0, size), "it is not text");
    memcpy(reader->text + reader->size, cell, size);
    reader->size += size;
    reader->text[reader->size++] = '\0';
    reader->cells_seen++;
    if (size) reader->row.count = reader->cells_seen;
    return true;
}

static void on_cell(void *cell, size_t size, void *context) {
    Reader *reader = context;
    reader->failed = reader->failed || !keep_cell(reader, cell ? cell : "", size);
}

static bool hand_over(Reader *reader) {
    Row *row = &reader->row;
    if (row->count > reader->cells_room)
        TRY(ALLOCATE(reader->arena, row->cells, reader->cells_room = 2 * row->count));
    const char *cell = reader->text;
    for (size_t i = 0; i < row->count; i++, cell += strlen(cell) + 1)
        row->cells[i] = cell;
    return row->count == 0 || reader->visit(reader->context, *row);
}

static void on_row_end(int ending, void *context) {
    Reader *reader = context;
    reader->row.number += !(ending == '\n' && reader->after_return && reader->cells_seen == 0);
    reader->after_return = ending == '\r';
    reader->failed = reader->failed || !hand_over(reader);
    reader->size = reader->cells_seen = reader->row.count = 0;
}

static void free_parser(void *parser) {
    csv_free(parser);
}

bool rows_visit(const Disk *disk, char delimiter, RowVisitor *visit, void *context) {
    struct csv_parser parser;
    SCOPED_ARENA(scratch);
    Reader reader = {visit, context, &scratch};
    char *chunk = scratch_allocate(&scratch, DISK_CHUNK);
    csv_init(&parser, CSV_REPALL_NL);
    csv_set_delim(&parser, (unsigned char)delimiter);
    TRY(arena_defer(&scratch, free_parser, &parser) && chunk);
    for (size_t *at = &reader.row.offset; *at < disk->size && !reader.failed; *at += DISK_CHUNK) {
        size_t size = MIN(disk->size - *at, DISK_CHUNK), mark = strlen(BYTE_ORDER_MARK);
        TRY(disk_read(disk, *at, chunk, size));
        if (*at > 0 || size < mark || memcmp(chunk, BYTE_ORDER_MARK, mark) != 0) mark = 0;
        if (csv_parse(&parser, chunk + mark, size - mark, on_cell, on_row_end, &reader) !=
            size - mark)
            return FAIL(TARE_NO_MEMORY, "out of memory");
    }
    csv_fini(&parser, on_cell, on_row_end, &reader);
    return !reader.failed;
}
