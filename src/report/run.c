#include "report/run.h"

#include "base/numbers.h"
#include "report/table.h"

static void write_text(Text *out, const void *result) {
    static const Column columns[] = {
        {"array", COLUMN_NAME}, {"type", COLUMN_LEFT}, {"shape", COLUMN_LEFT}};
    const Written *written = result;
    text_add_paragraph(out, 0, "Ran %zu sample%s, and wrote %s:", written->sample_count,
                       written->sample_count == 1 ? "" : "s", written->path);
    Table table = table_begin(out, columns, COUNT_OF(columns));
    for (size_t i = 0; i < written->array_count; i++) {
        const TareArray *array = &written->arrays[i];
        SCOPED_TEXT(shape);
        for (int axis = 0; axis < array->rank; axis++)
            text_add(&shape, "%s%zu", axis ? "x" : "", array->shape[axis]);
        out->failed |= shape.failed;
        table_cell(&table, "%s", array->name);
        table_cell(&table, "%s", tare_type_name(array->type));
        table_cell(&table, "%s", text_string(&shape));
    }
    table_end(&table);
}

static json_t *size_json(const void *size) {
    return json_of_count(*(const size_t *)size);
}

static json_t *array_json(const void *item) {
    const TareArray *array = item;
    // clang-format off
    return json_pack("{so ss so}",
        "name", json_of_name(array->name),
        "type", tare_type_name(array->type),
        "shape", JSON_OF_LIST(array->shape, (size_t)array->rank, size_json));
    // clang-format on
}

static json_t *build_json(const void *result) {
    const Written *written = result;
    // clang-format off
    return json_pack("{so so so}",
        "path", json_of_name(written->path),
        "samples", json_of_count(written->sample_count),
        "arrays", JSON_OF_LIST(written->arrays, written->array_count, array_json));
    // clang-format on
}

const Renderers run_renderers = {.text = write_text, .json = build_json};
