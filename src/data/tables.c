/* CSV and TSV files as samples and as labels. */
#include "data/parts.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "data/labels.h"
#include "data/sheet.h"

enum { NO_COLUMN = -1 };

/* NULL if there is none. */
static const char *input_named(const Feed *feed, const char *name) {
    for (size_t i = 0; i < feed->input_count; i++)
        if (strcmp(feed->targets[i].name, name) == 0) return feed->targets[i].name;
    return NULL;
}

/* By column, or NULL. Units may stand under the names, and groups above them. */
static const char **find_names(const Feed *feed, const Sheet *sheet) {
    const char **names = NULL;
    for (size_t row = 0; row < sheet->header_count; row++) {
        names = sheet->headers[row].cells;
        for (size_t i = 0; i < sheet->width; i++)
            if (is_label_name(feed, names[i]) || input_named(feed, names[i])) return names;
    }
    return names;
}

static bool numbers_rows(const Feed *feed, const char **names, size_t column) {
    if (column > 0 || !names || input_named(feed, *names)) return false;
    return !**names || !strcasecmp(*names, "id") || !strcasecmp(*names, "index") ||
           !strcmp(*names, "Unnamed: 0");
}

/* --label-name may also be a column's number, from 1. */
static ptrdiff_t find_label_column(const Feed *feed, const Sheet *sheet, const char **names) {
    for (size_t i = 0; names && i < sheet->width; i++)
        if (is_label_name(feed, names[i])) return (ptrdiff_t)i;
    const char *name = feed->samples->options.label_name;
    if (!name || name[strspn(name, "0123456789")] != '\0') return NO_COLUMN;
    size_t number = strtoul(name, NULL, 10);
    return number <= sheet->width ? (ptrdiff_t)number - 1 : NO_COLUMN;
}

/* Some columns, which go to the spool as one array of doubles. */
typedef struct {
    const char *name;
    size_t *columns, count, offset;
} Group;

typedef struct {
    Sheet sheet;
    Group *groups;
    size_t group_count;
    const Spool *spool;
    double *values;
    size_t done;
} Conversion;

static bool add_column(Arena *arena, Conversion *conversion, const char *name, size_t column) {
    size_t at = 0;
    while (at < conversion->group_count && strcmp(conversion->groups[at].name, name) != 0)
        at++;
    if (at == conversion->group_count)
        TRY(APPEND(arena, conversion->groups, conversion->group_count, (Group){name}));
    return APPEND(arena, conversion->groups[at].columns, conversion->groups[at].count, column);
}

/* A model's only input takes every column of numbers; several take those named after them. */
static bool group_columns(Arena *arena, const Feed *feed, Conversion *conversion) {
    const Sheet *sheet = &conversion->sheet;
    const Target *only = feed_only_input(feed);
    const char *label_name = feed->samples->options.label_name;
    const char **names = find_names(feed, sheet);
    ptrdiff_t label = find_label_column(feed, sheet, names);
    REQUIRE(only || names, "the model has several inputs, so name each in a header");
    size_t taken = 0;
    for (size_t i = 0; i < sheet->width; i++) {
        if (!sheet->is_numeric[i]) continue;
        if ((ptrdiff_t)i == label) {
            TRY(add_column(arena, conversion, label_name ? label_name : "labels", i));
        } else if (!numbers_rows(feed, names, i)) {
            const char *name = only ? only->name : input_named(feed, names[i]);
            TRY(!name || add_column(arena, conversion, name, i));
            taken++;
        }
    }
    if (!only || only->dynamic_axes > 1 || (only->dynamic_axes && only->shape.rank == 1))
        return true;
    size_t wanted = shape_elements(&only->shape);
    bool may_have_labels = label == NO_COLUMN && taken == wanted + 1;
    REQUIRE(taken == wanted, "it has %zu columns of numbers, and input '%s' takes %zu%s", taken,
            only->name, wanted,
            may_have_labels
                ? "; if one holds the labels, give its name or its number, from 1, as --label-name"
                : "");
    return true;
}

static bool convert_row(void *context, Row row) {
    Conversion *conversion = context;
    for (size_t i = 0; i < conversion->group_count; i++) {
        const Group *group = &conversion->groups[i];
        size_t size = group->count * sizeof(double);
        for (size_t j = 0; j < group->count; j++)
            TRY(sheet_number(&conversion->sheet, row, group->columns[j], &conversion->values[j]));
        TRY(disk_write(conversion->spool->disk, group->offset + conversion->done * size,
                       conversion->values, size));
    }
    conversion->done++;
    return true;
}

bool bundle_add_table(Assembly *assembly, const Disk *disk, Bundle *bundle) {
    SCOPED_ARENA(scratch);
    const Feed *feed = assembly->feed;
    Conversion conversion = {.spool = &assembly->spool};
    const Sheet *sheet = &conversion.sheet;
    TRY(sheet_survey(&scratch, disk, assembly->job, feed->samples->options.decimal,
                     &conversion.sheet));
    TRY(group_columns(&scratch, feed, &conversion) &&
        ALLOCATE(&scratch, conversion.values, sheet->width));
    for (size_t i = 0; i < conversion.group_count; i++) {
        Group *group = &conversion.groups[i];
        Array array = {group->name, .is_flat = true,
                       .view = {TARE_FLOAT64, .rank = 2, .dims = {sheet->height, group->count}}};
        TRY(view_pack(&array.view, false) &&
            spool_reserve(&assembly->spool, view_bytes(&array.view), &group->offset));
        array.disk = assembly->spool.disk;
        array.offset = group->offset;
        TRY(APPEND(assembly->arena, bundle->arrays, bundle->count, array));
    }
    return sheet_visit(sheet, convert_row, &conversion);
}

typedef struct {
    const char *name; /* a sample's file, or NULL */
    int32_t label;
} Entry;

typedef struct {
    Arena *arena;
    Sheet sheet;
    ptrdiff_t label_column, name_column;
    Entry *entries;
    size_t count;
} LabelList;

static bool add_entry(void *context, Row row) {
    LabelList *list = context;
    Entry entry = {0};
    double value = 0;
    TRY(sheet_number(&list->sheet, row, (size_t)list->label_column, &value));
    TRY(class_number(value, &entry.label) || FAIL_IN("row %zu", row.number));
    if (list->name_column != NO_COLUMN)
        TRY(entry.name = arena_format(list->arena, "%s", row.cells[list->name_column]));
    return APPEND(list->arena, list->entries, list->count, entry);
}

static bool choose_label_columns(const Feed *feed, LabelList *list) {
    const Sheet *sheet = &list->sheet;
    const char **names = find_names(feed, sheet);
    ptrdiff_t numeric = NO_COLUMN;
    size_t numeric_count = 0;
    list->name_column = NO_COLUMN;
    for (size_t i = sheet->width; i-- > 0;) {
        if (numbers_rows(feed, names, i) && sheet->is_numeric[i]) continue;
        *(sheet->is_numeric[i] ? &numeric : &list->name_column) = (ptrdiff_t)i;
        numeric_count += sheet->is_numeric[i];
    }
    list->label_column = find_label_column(feed, sheet, names);
    if (list->label_column != NO_COLUMN) return true;
    REQUIRE(numeric_count == 1 && !feed->samples->options.label_name,
            "give the name or the number, from 1, of its column of classes as --label-name");
    list->label_column = numeric;
    return true;
}

static int by_name(const void *left, const void *right) {
    return strcmp(((const Entry *)left)->name, ((const Entry *)right)->name);
}

/* By its path below the folder, or else by any shorter end of that. */
static bool look_up(const LabelList *list, const char *path, int32_t *label) {
    for (const char *name = path; *name; name += *name == '/') {
        const Entry *entry =
            bsearch(&(Entry){name}, list->entries, list->count, sizeof *entry, by_name);
        if (entry) {
            *label = entry->label;
            return true;
        }
        name += strcspn(name, "/");
    }
    bool is_ascii = true;
    for (const char *letter = path; *letter; letter++)
        is_ascii &= (unsigned char)*letter < 0x80;
    return FAIL(
        TARE_INVALID, "no row from %zu on is for '%s'; one is for '%s'%s", list->sheet.first_row,
        path, list->entries->name,
        is_ascii ? ""
                 : ". Names must be in UTF-8, with accents composed or not as the folder has them");
}

bool labels_from_table(Assembly *assembly, const Disk *disk) {
    SCOPED_ARENA(scratch);
    Feed *feed = assembly->feed;
    LabelList list = {&scratch};
    int32_t *labels = NULL;
    TRY(sheet_survey(&scratch, disk, assembly->job, feed->samples->options.decimal, &list.sheet));
    TRY(choose_label_columns(feed, &list) && sheet_visit(&list.sheet, add_entry, &list));
    TRY(ALLOCATE(assembly->arena, labels, feed->count));
    feed->labels = labels;
    if (list.name_column == NO_COLUMN || feed->part_count != feed->count || !feed->samples->path) {
        REQUIRE(list.count == feed->count,
                "it has %zu labels from row %zu on, and there are %zu samples", list.count,
                list.sheet.first_row, feed->count);
        for (size_t i = 0; i < list.count; i++)
            labels[i] = list.entries[i].label;
        doubt_label_order(assembly);
        return true;
    }
    qsort(list.entries, list.count, sizeof *list.entries, by_name);
    for (size_t i = 1; i < list.count; i++)
        REQUIRE(by_name(&list.entries[i - 1], &list.entries[i]) != 0, "'%s' has two rows",
                list.entries[i].name);
    for (size_t i = 0; i < feed->count; i++)
        TRY(look_up(&list, feed->parts[i].file.name, &labels[i]));
    return true;
}
