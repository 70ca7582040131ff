/* The rows of a CSV or TSV file, a few at a time. */
#ifndef DATA_ROWS_H
#define DATA_ROWS_H

#include "data/disk.h"

typedef struct {
    const char **cells; /* trimmed, one after another in memory; valid during the visit */
    size_t count;       /* up to the last cell that is not empty */
    size_t number;      /* from 1, as a spreadsheet shows it */
    size_t offset;      /* about how far into the file it lies */
} Row;

typedef bool RowVisitor(void *context, Row row);

/* A semicolon or a tab if both of the last two rows have one, else a comma. */
bool rows_delimiter(const Disk *disk, char *delimiter) MUST_CHECK;

/* Passes over rows whose cells are all empty. */
bool rows_visit(const Disk *disk, char delimiter, RowVisitor *visit, void *context) MUST_CHECK;

#endif
