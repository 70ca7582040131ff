/* The layout of a CSV or TSV file as people save it: titles, headers, rows of data, then totals. */
#ifndef DATA_SHEET_H
#define DATA_SHEET_H

#include "base/job.h"
#include "data/rows.h"
#include "tare/samples.h"

typedef struct {
    const Disk *disk;
    const Job *job;
    char delimiter;
    TareDecimal decimal;
    size_t width, height;       /* of the data */
    size_t first_row, last_row; /* their Row.numbers */
    Row *headers;               /* the rows above the data that are as wide as it */
    size_t header_count;
    bool *is_numeric; /* by column */
} Sheet;

bool sheet_survey(Arena *arena, const Disk *disk, const Job *job, TareDecimal decimal,
                  Sheet *sheet) MUST_CHECK;

/* Visits each row of the data, which has `width` cells. */
bool sheet_visit(const Sheet *sheet, RowVisitor *visit, void *context) MUST_CHECK;

bool sheet_number(const Sheet *sheet, Row row, size_t column, double *value) MUST_CHECK;

#endif
