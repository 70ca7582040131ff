#include "data/sheet.h"

#include <string.h>
#include <strings.h>

#include "base/numbers.h"
#include "data/number.h"

#define STAGE "reading the table"

typedef struct {
    Arena *arena, *last_arena;
    Sheet *sheet;
    size_t needs_point, needs_comma; /* the number of a row that says so, or 0 */
    Row last;
    size_t *numbers; /* how many each column holds */
} Survey;

static bool is_number(const char *cell) {
    double value = 0;
    return cell_number(cell, TARE_DECIMAL_POINT, &value) ||
           cell_number(cell, TARE_DECIMAL_COMMA, &value);
}

static void note_decimal_mark(Survey *survey, const char *cell, size_t row) {
    double value = 0;
    if (!strpbrk(cell, ".,") || (survey->needs_point && !strchr(cell, ','))) return;
    bool with_point = cell_number(cell, TARE_DECIMAL_POINT, &value);
    if (with_point != cell_number(cell, TARE_DECIMAL_COMMA, &value))
        *(with_point ? &survey->needs_point : &survey->needs_comma) = row;
}

static bool copy_row(Arena *arena, Row row, Row *copy) {
    const char *start = row.cells[0], *last = row.cells[row.count - 1], *text = NULL;
    *copy = row;
    TRY(DUPLICATE(arena, text, start, (size_t)(last - start) + strlen(last) + 1) &&
        ALLOCATE(arena, copy->cells, row.count));
    for (size_t i = 0; i < row.count; i++)
        copy->cells[i] = text + (row.cells[i] - start);
    return true;
}

static bool is_total(Row row) {
    static const char *const words[] = {"total", "totals", "grand total", "sum", "average", "mean"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcasecmp(row.cells[0], words[i]) == 0) return true;
    return false;
}

/* The last row but for totals is surely data, so it shows what data looks like. Rows replace each
 * other until it comes. */
static bool take_as_last(void *context, Row row) {
    Survey *survey = context;
    const Sheet *sheet = survey->sheet;
    if (is_total(row)) return true;
    arena_free(survey->last_arena);
    return copy_row(survey->last_arena, row, &survey->last) &&
           job_progress(sheet->job, STAGE, row.offset, 3 * sheet->disk->size);
}

static bool find_last_row(Survey *survey) {
    Sheet *sheet = survey->sheet;
    TRY(rows_visit(sheet->disk, sheet->delimiter, take_as_last, survey));
    sheet->width = survey->last.count;
    sheet->last_row = survey->last.number;
    REQUIRE(sheet->width > 0, "it has no rows of numbers");
    TRY(ALLOCATE(survey->arena, sheet->is_numeric, sheet->width));
    bool has_number = false;
    for (size_t i = 0; i < sheet->width; i++)
        has_number |= sheet->is_numeric[i] = is_number(survey->last.cells[i]);
    REQUIRE(has_number, "it must end with a row of numbers, but row %zu starts with '%.40s'",
            sheet->last_row, survey->last.cells[0]);
    return true;
}

/* pandas names columns 0, 1, 2 and so on unless told otherwise. */
static bool counts_up(Row row) {
    size_t next = 0;
    for (size_t i = 0; i < row.count; i++) {
        double value = 0;
        if (!cell_number(row.cells[i], TARE_DECIMAL_POINT, &value)) continue;
        if (value != (double)next++ || strchr(row.cells[i], '.')) return false;
    }
    return next >= 3;
}

static bool looks_like_data(const Sheet *sheet, Row row) {
    size_t expected = 0, found = 0;
    for (size_t i = 0; i < sheet->width; i++) {
        expected += sheet->is_numeric[i];
        found += sheet->is_numeric[i] && i < row.count && is_number(row.cells[i]);
    }
    return found > 0 && 2 * found >= expected;
}

static bool take_as_heading(Survey *survey, Row row) {
    Sheet *sheet = survey->sheet;
    Row copy;
    return row.count != sheet->width ||
           (copy_row(survey->arena, row, &copy) &&
            APPEND(survey->arena, sheet->headers, sheet->header_count, copy));
}

static bool take_in_order(void *context, Row row) {
    enum { MOST_TITLE_ROWS = 100 };
    Survey *survey = context;
    Sheet *sheet = survey->sheet;
    if (row.number > sheet->last_row) {
        job_warn(sheet->job, "row %zu is left out, as it starts with '%s'", row.number,
                 row.cells[0]);
        return true;
    }
    if (sheet->height == 0) {
        REQUIRE(row.number <= MOST_TITLE_ROWS || looks_like_data(sheet, row),
                "its first %d rows hold no samples", MOST_TITLE_ROWS);
        if (!looks_like_data(sheet, row)) return take_as_heading(survey, row);
        if (sheet->header_count == 0 && row.number < sheet->last_row && counts_up(row)) {
            job_warn(sheet->job, "row %zu counts up from 0, and is taken for a header", row.number);
            return take_as_heading(survey, row);
        }
        sheet->first_row = row.number;
    }
    REQUIRE(row.count == sheet->width, "row %zu has %zu values, but the last row has %zu",
            row.number, row.count, sheet->width);
    for (size_t i = 0; i < row.count; i++) {
        note_decimal_mark(survey, row.cells[i], row.number);
        if (!sheet->is_numeric[i]) survey->numbers[i] += is_number(row.cells[i]);
    }
    sheet->height++;
    return job_progress(sheet->job, STAGE, sheet->disk->size + row.offset, 3 * sheet->disk->size);
}

bool sheet_survey(Arena *arena, const Disk *disk, const Job *job, TareDecimal decimal,
                  Sheet *sheet) {
    *sheet = (Sheet){disk, job, .decimal = decimal};
    Survey survey = {arena, arena_child(arena), sheet};
    TRY(survey.last_arena && rows_delimiter(disk, &sheet->delimiter) && find_last_row(&survey));
    TRY(ALLOCATE(arena, survey.numbers, sheet->width) &&
        rows_visit(disk, sheet->delimiter, take_in_order, &survey));
    REQUIRE(sheet->height > 0, "it changed while it was read");
    for (size_t i = 0; i < sheet->width; i++) /* so that a bad last cell is an error */
        sheet->is_numeric[i] |= 2 * survey.numbers[i] >= sheet->height;
    if (decimal != TARE_DECIMAL_AUTO) return true;
    REQUIRE(!survey.needs_point || !survey.needs_comma,
            "row %zu has a decimal point, and row %zu a decimal comma", survey.needs_point,
            survey.needs_comma);
    if (survey.needs_comma)
        sheet->decimal = TARE_DECIMAL_COMMA;
    else if (survey.needs_point || sheet->delimiter == ',')
        sheet->decimal = TARE_DECIMAL_POINT;
    return true;
}

typedef struct {
    const Sheet *sheet;
    RowVisitor *visit;
    void *context;
    size_t visited;
} Visit;

static bool visit_data(void *context, Row row) {
    Visit *visit = context;
    const Sheet *sheet = visit->sheet;
    if (row.number < sheet->first_row || row.number > sheet->last_row) return true;
    REQUIRE(row.count == sheet->width && visit->visited++ < sheet->height,
            "it changed while it was read");
    return visit->visit(visit->context, row) &&
           job_progress(sheet->job, STAGE, 2 * sheet->disk->size + row.offset,
                        3 * sheet->disk->size);
}

bool sheet_visit(const Sheet *sheet, RowVisitor *visit, void *context) {
    return rows_visit(sheet->disk, sheet->delimiter, visit_data, &(Visit){sheet, visit, context});
}

bool sheet_number(const Sheet *sheet, Row row, size_t column, double *value) {
    const char *cell = row.cells[column];
    REQUIRE(cell_number(cell, sheet->decimal, value), "row %zu, column %zu: '%.40s' %s", row.number,
            column + 1, cell,
            is_number(cell) ? "depends on the decimal mark; give --decimal point or comma"
                            : "is not a number");
    return true;
}
