/* Aligned tables that fit TEXT_COLUMNS, by shortening their names as far as they must. */
#ifndef REPORT_TABLE_H
#define REPORT_TABLE_H

#include "report/text.h"

enum { MAX_TABLE_COLUMNS = 16 };

typedef enum { COLUMN_LEFT, COLUMN_RIGHT, COLUMN_NAME } ColumnKind;

typedef struct {
    const char *title;
    ColumnKind kind;
} Column;

typedef struct {
    Text *out;
    const Column *columns;
    size_t column_count, cell_count;
    size_t widths[MAX_TABLE_COLUMNS];
    Text cells; /* each followed by a newline */
} Table;

/* Cells are given row by row, and table_end writes the table to `out` and frees it. */
Table table_begin(Text *out, const Column *columns, size_t column_count);
void table_cell(Table *table, const char *format, ...) PRINTF_LIKE(2);
void table_end(Table *table);

#endif
