#include "report/table.h"

#include "base/numbers.h"
#include "report/characters.h"

#include <string.h>

enum { GAP = 2, LEAST_NAME_WIDTH = 12 };

Table table_begin(Text *out, const Column *columns, size_t column_count) {
    Table table = {.out = out, .columns = columns, .column_count = column_count};
    for (size_t i = 0; i < column_count; i++)
        table_cell(&table, "%s", columns[i].title);
    return table;
}

void table_cell(Table *table, const char *format, ...) {
    size_t start = table->cells.size;
    va_list arguments;
    va_start(arguments, format);
    text_add_inline(&table->cells, format, arguments);
    va_end(arguments);
    size_t width = display_width(text_string(&table->cells) + start, table->cells.size - start);
    size_t *widest = &table->widths[table->cell_count++ % table->column_count];
    *widest = MAX(*widest, width);
    text_add_clean(&table->cells, "\n", 1);
}

static void narrow_names(Table *table) {
    size_t total = GAP * (table->column_count - 1);
    for (size_t i = 0; i < table->column_count; i++) {
        if (table->columns[i].kind == COLUMN_NAME)
            table->widths[i] = MIN(table->widths[i], TEXT_COLUMNS);
        total += table->widths[i];
    }
    for (; total > TEXT_COLUMNS; total--) {
        size_t least = LEAST_NAME_WIDTH, *widest = &least;
        for (size_t i = 0; i < table->column_count; i++)
            if (table->columns[i].kind == COLUMN_NAME && table->widths[i] > *widest)
                widest = &table->widths[i];
        if (widest == &least) return;
        --*widest;
    }
}

static void add_spaces(Text *out, size_t count) {
    static const char spaces[] = "                                ";
    for (size_t piece; count; count -= piece) {
        piece = MIN(count, sizeof spaces - 1);
        text_add_clean(out, spaces, piece);
    }
}

/* Spaces are owed until something follows them, so that no line ends in any. */
static void write_cell(const Table *table, size_t column, const char *cell, size_t *owed) {
    Text *out = table->out;
    size_t width = table->widths[column];
    if (table->columns[column].kind == COLUMN_RIGHT) {
        size_t filled = display_width(cell, strlen(cell));
        *owed += width - filled;
        width = filled;
    }
    if (*cell) {
        add_spaces(out, *owed);
        *owed = 0;
    }
    size_t start = out->size;
    text_add_name(out, cell, width);
    *owed += width - display_width(text_string(out) + start, out->size - start) + GAP;
}

void table_end(Table *table) {
    narrow_names(table);
    table->out->failed |= table->cells.failed;
    char *rest = table->cells.data;
    size_t owed = 0;
    for (size_t i = 0; i < table->cell_count && !table->out->failed; i++) {
        size_t column = i % table->column_count;
        write_cell(table, column, strsep(&rest, "\n"), &owed);
        if (column + 1 < table->column_count) continue;
        text_add(table->out, "\n");
        owed = 0;
    }
    text_free(&table->cells);
}
